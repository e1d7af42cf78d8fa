#include "formats/logs/build_log.hpp"

#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kLongestError = 500;

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view each) { return contains(text, each); });
}

// uv puts this before each line of the build's.
std::string_view without_lead(std::string_view line) {
  return trimmed(line.starts_with("DEBUG ") ? after(line, " ") : line);
}

bool is_compilers_error(std::string_view line) {
  return line == "Killed" ||
         has_any_of(line,
                    {": error: ", ": fatal error: ", "nvcc fatal", "nvcc error", "ptxas fatal",
                     "ptxas error", "): error", "undefined reference to", ": cannot find -l",
                     "No space left on device", "Disk quota exceeded", "memory exhausted"});
}

bool is_exception_line(std::string_view line) {
  const std::string_view name = before(line, ":");
  return name.size() < line.size() && !contains(name, " ") &&
         (name.ends_with("Error") || name.ends_with("Exception") || name.ends_with("Unavailable"));
}

}  // namespace

std::string first_build_error(std::string_view log) {
  std::string exception;
  std::string installers;
  std::string last;
  for (const std::string& whole : lines(log)) {
    const std::string_view line = without_lead(whole).substr(0, kLongestError);
    if (is_compilers_error(line)) {
      return std::string(line);
    }
    exception = is_exception_line(line) ? line : exception;
    const bool opens = lowered(line).starts_with("error") || line.starts_with("×");
    if ((opens || !installers.empty()) && installers.size() < kLongestError && whole.size() > 1) {
      installers.append(installers.empty() ? "" : " ").append(line);
    }
    last = line.empty() ? last : line;
  }
  return !exception.empty() ? exception : (installers.empty() ? last : installers);
}

std::string build_progress(std::string_view log) {
  std::string progress;
  for (const std::string& whole : lines(log)) {
    const std::string_view line = without_lead(whole);
    const std::string_view count = line.starts_with('[') ? before(line.substr(1), "]") : "";
    if (parse_integer(before(count, "/")) && parse_integer(after(count, "/"))) {
      progress = replaced(std::string(count), "/", " of ");
    }
  }
  return progress;
}

std::string module_missed_by_build(std::string_view log) {
  const std::string error = first_build_error(log);
  const std::string_view name =
      after(error, contains(error, "No module named '") ? "No module named '" : "Cannot import '");
  return std::string(name.substr(0, name.find_first_of("'.")));
}

bool failed_in_source(std::string_view log) {
  return has_any_of(log, {"Failed to build", "subprocess-exited-with-error", "BackendUnavailable",
                          "metadata-generation-failed"});
}

}  // namespace gpuwhy
