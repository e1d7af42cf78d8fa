#include "inventory/source_reader.hpp"

#include <csignal>

#include "packages/registry.hpp"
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

// Where the import of a name would look, if that is in the same site-packages.
std::string stem_of_import(const std::string& importer, size_t site_end, std::string_view name) {
  const size_t dots = std::min(name.find_first_not_of('.'), name.size());
  size_t end = dots == 0 ? site_end - 1 : importer.size();
  for (size_t level = 0; level < dots && end >= site_end; ++level) {
    end = importer.rfind('/', end - 1);
  }
  std::string stem = importer.substr(0, end + 1).append(name.substr(dots));
  std::replace(stem.begin() + static_cast<ptrdiff_t>(end), stem.end(), '.', '/');
  return stem;
}

// Each thread takes address space, of which there may be little.
int spare_cores() {
  constexpr int kMostThreads = 4;
  return system::address_limit() ? 0 : std::min(system::usable_cores() - 1, kMostThreads);
}

}  // namespace

SourceReader::SourceReader(const World& world) : python_(world.python.version) {
  if (world.program) {
    for (const python::Statement& each : world.program->code.statements) {
      if (each.kind == python::Statement::Kind::import) {
        direct_.emplace(before(each.name, "."));
      }
    }
  }
}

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

// As ImportWalk goes: never into a framework, and into functions only in what the program imports.
std::vector<SourceReader::Guess> SourceReader::likely_imports(const std::string& path,
                                                              const python::Code& code) const {
  std::vector<Guess> guesses;
  if (!contains(path, kSiteEnd)) {
    return guesses;
  }
  const size_t site_end = path.rfind(kSiteEnd) + kSiteEnd.size();
  const std::string_view package = before(std::string_view(path).substr(site_end), "/");
  const python::Reach farthest =
      direct_.contains(package) ? python::Reach::in_function : python::Reach::conditional;
  for (const python::Statement& each : code.statements) {
    const std::string_view top = before(each.name, ".");
    if (each.kind != python::Statement::Kind::import || each.reach > farthest ||
        each.handles != 0 || each.main_only ||
        (!top.empty() && top != package && registry::started_by(top) != nullptr)) {
      continue;
    }
    const bool is_sure = each.reach == python::Reach::always;
    if (!each.name.ends_with('.')) {
      guesses.push_back({stem_of_import(path, site_end, each.name), is_sure});
      continue;
    }
    for (const std::string& name : each.names) {
      guesses.push_back({stem_of_import(path, site_end, each.name + name), is_sure});
    }
  }
  return guesses;
}

void SourceReader::add(std::vector<Guess> guesses) {
  const size_t queued = queue_.size();
  for (auto& [stem, is_sure] : guesses) {
    if (const auto [job, is_new] = jobs_.try_emplace(std::move(stem)); is_new) {
      queue_.insert(is_sure ? queue_.begin() : queue_.end(), &*job);
    }
  }
  if (queue_.size() > queued) {
    changed_.notify_all();
  }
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
    std::vector<Guess> next = likely_imports(path, code);
    held.lock();
    job = {Job::State::done, std::move(path), std::move(code)};
    add(std::move(next));
    changed_.notify_all();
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
  std::vector<Guess> next = likely_imports(path, code);
  held.lock();
  add(std::move(next));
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
