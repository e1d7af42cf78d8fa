#include "apply/logged_runner.hpp"

#include <cstring>
#include <ctime>
#include <filesystem>

#include <fcntl.h>
#include <fmt/format.h>

#include "formats/logs/build_log.hpp"
#include "inventory/choose_python.hpp"
#include "packages/builds.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {

LoggedRunner::LoggedRunner(const std::string& cache, Say say)
    : log_(fmt::format("{}/logs/{}-{}.log", cache, std::time(nullptr), getpid())),
      say_(std::move(say)) {}

Result<std::string> LoggedRunner::run(const CommandLine& command, const Variables& variables) {
  constexpr size_t kMostRead = size_t{64} << 20;
  constexpr std::chrono::minutes kBetweenReports{1};
  const std::string program =
      contains(command[0], "/") ? command[0] : inventory::find_on_path(command[0], variables);
  if (program.empty() || system::DeferredSignals::received()) {
    return failure(program.empty() ? command[0] + " is not on PATH" : "interrupted");
  }
  std::error_code ignored;
  std::filesystem::create_directories(parent_of(log_), ignored);
  // An installer may print the password of an index.
  const system::Descriptor file(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const std::string heading = "$ " + join(command, " ") + "\n";
  if (write(file.get(), heading.data(), heading.size()) < 0) {
    return failure("cannot write " + log_ + ": " + std::strerror(errno));
  }
  const uint64_t start = system::file_size(log_);
  const auto printed = [&] {
    return system::RandomAccessFile(log_).read(
        start, std::min<size_t>(system::file_size(log_) - start, kMostRead));
  };
  const auto started = std::chrono::steady_clock::now();
  auto reported = started;
  const auto report = [&] {
    if (const auto now = std::chrono::steady_clock::now(); now > reported + kBetweenReports) {
      reported = now;
      const std::string files = build_progress(printed());
      say_(fmt::format("{} min so far{}", (now - started) / kBetweenReports,
                       files.empty() ? "" : ", with " + files + " files compiled"));
    }
  };
  const auto ended = system::run_in_foreground(program, command, variables, report, file.get());
  if (!ended) {
    const std::string text = printed();
    return failure(text.empty() ? command[0] + " " + ended.error() : text);
  }
  return printed();
}

std::string LoggedRunner::explained(const std::string& what, const std::string& printed) const {
  if (system::DeferredSignals::received()) {
    return "interrupted";
  }
  const std::string error = first_build_error(printed);
  std::error_code ignored;
  const bool is_full = std::filesystem::space(parent_of(log_), ignored).available == 0;
  const auto meanings = embedded::pairs(builds::kData, "errors");
  const auto* meaning = find_where(meanings, [&](const auto& each) {
    return contains(is_full ? std::strerror(ENOSPC) : error, each.first);
  });
  return what + ": " + error + (meaning != nullptr ? "\ncause: " + meaning->second : "") +
         (system::is_file(log_) ? "\nthe whole log: " + log_ : "");
}

void LoggedRunner::remove_log() const { unlink(log_.c_str()); }

}  // namespace gpuwhy::apply
