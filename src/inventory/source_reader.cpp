#include "inventory/source_reader.hpp"

#include <csignal>

#include <sched.h>

#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

constexpr std::string_view kSiteEnd = "-packages/";
// For fewer, starting a thread takes longer than it saves.
constexpr size_t kManyFiles = 64;

std::string stem_of_source(const std::string& path) {
  return base_name(path) == "__init__.py" ? parent_of(path) : path.substr(0, path.rfind('.'));
}

// Only within its own package, since another may be a framework, whose sources are never read.
std::vector<std::string> likely_imports(const std::string& path, const python::Code& code) {
  std::vector<std::string> stems;
  const size_t site = path.rfind(kSiteEnd);
  if (site == std::string::npos) {
    return stems;
  }
  const std::string root = path.substr(0, site + kSiteEnd.size());
  const std::string_view package = before(std::string_view(path).substr(root.size()), "/");
  for (const python::Statement& each : code.statements) {
    const size_t dots = std::min(each.name.find_first_not_of('.'), each.name.size());
    if (each.kind != python::Statement::Kind::import || each.reach != python::Reach::always ||
        each.handles != 0 || (dots == 0 && before(each.name, ".") != package)) {
      continue;
    }
    std::string stem = dots == 0 ? root : path;
    for (size_t level = 0; level < dots; ++level) {
      stem = parent_of(stem);
    }
    const bool is_bare = dots == each.name.size();
    for (const std::string& name : is_bare ? each.names : std::vector{each.name.substr(dots)}) {
      stems.push_back(join_path(stem, replaced(name, ".", "/")));
    }
  }
  return stems;
}

// Each thread takes address space, of which there may be little.
int spare_cores() {
  constexpr int kMostThreads = 4;
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return system::address_limit() ? 0 : std::min(CPU_COUNT(&cores) - 1, kMostThreads);
}

}  // namespace

SourceReader::~SourceReader() {
  {
    const std::lock_guard held(lock_);
    is_ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

python::Code SourceReader::scan(const std::string& path) const {
  const auto source = system::read_file(path);
  if (!source) {
    return {{}, false, python::SyntaxProblem{0, "cannot read it: " + source.error()}};
  }
  return python::scan(*source, {path, python_.part(0), python_.part(1), contains(path, kSiteEnd)});
}

void SourceReader::add(const std::vector<std::string>& stems) {
  for (const std::string& stem : stems) {
    if (const auto [job, is_new] = jobs_.try_emplace(stem); is_new) {
      queue_.push_back(&*job);
    }
  }
  changed_.notify_all();
}

void SourceReader::work() {
  std::unique_lock held(lock_);
  while (true) {
    changed_.wait(held, [&] { return is_ending_ || !queue_.empty(); });
    if (is_ending_) {
      return;
    }
    auto& [stem, job] = *queue_.front();
    queue_.pop_front();
    if (job.state != Job::State::waiting) {
      continue;
    }
    job.state = Job::State::running;
    held.unlock();
    std::string path = stem + (system::is_file(stem + ".py") ? ".py" : "/__init__.py");
    python::Code code = scan(path);
    const std::vector<std::string> next = likely_imports(path, code);
    held.lock();
    job = {Job::State::done, std::move(path), std::move(code)};
    add(next);
  }
}

python::Code SourceReader::read(const std::string& path) {
  std::unique_lock held(lock_);
  Job& job = jobs_[stem_of_source(path)];
  changed_.wait(held, [&] { return job.state != Job::State::running; });
  job.state = Job::State::done;
  if (std::exchange(job.path, "") == path) {
    return std::move(job.code);
  }
  held.unlock();
  python::Code code = scan(path);
  const std::vector<std::string> next = likely_imports(path, code);
  held.lock();
  add(next);
  if (jobs_.size() >= kManyFiles && !std::exchange(has_threads_, true)) {
    // Signals are the main thread's to take.
    sigset_t all{};
    sigset_t usual{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    try {
      for (int count = spare_cores(); count > 0; --count) {
        threads_.emplace_back([this] { work(); });
      }
    } catch (const std::system_error&) {
      // At the limit on processes, this thread reads them all.
    }
    pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  }
  return code;
}

}  // namespace gpuwhy::inventory
