#include "cli/output_file.hpp"

#include <array>
#include <filesystem>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

bool is_an_input(const std::string& path, const Options& options) {
  std::vector<std::string> inputs{options.request.program, options.request.python};
  for (const std::string& word : options.command_line) {
    inputs.push_back(word);
    inputs.emplace_back(after(word, "="));
  }
  return std::ranges::any_of(inputs, [&](const std::string& input) {
    std::error_code absent;
    return std::filesystem::equivalent(input, path, absent);
  });
}

bool looks_like_a_report(const std::string& path) {
  constexpr std::array kEndings{".json", ".txt", ".log", ".out", ".md", ".html"};
  // A stream may lead to a job's log, of any name.
  if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/")) {
    return true;
  }
  const std::string name = lowered(base_name(system::real_path(path)));
  const size_t dot = name.rfind('.');
  // The ending counts for more than the mode, since every file on a Windows disk is executable.
  return dot == std::string::npos ? !system::is_program(path) : has(kEndings, name.substr(dot));
}

}  // namespace

Result<void> check_output_file(const Options& options) {
  const std::string& path = options.output;
  const bool is_standard_output = path == "-" && options.command == Options::Command::snapshot;
  if (is_standard_output || !system::is_file(path) || system::file_size(path) == 0) {
    return {};
  }
  const bool is_input = is_an_input(path, options);
  if (!is_input && looks_like_a_report(path)) {
    return {};
  }
  return failure("-o would overwrite " + path + ", which " +
                 (is_input ? "is an input of this command" : "does not look like a report") +
                 ". -o names the file to write: choose another name");
}

}  // namespace gpuwhy::cli
