// Reads the command lines of Python and of the programs that start it for the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

using CommandLine = std::vector<std::string>;

// What an interpreter is asked to run. At most one of the first three is set.
struct PythonCall {
  std::string script{};
  std::string module{};
  std::optional<std::string> code{};
  CommandLine arguments{};
  bool ignores_variables = false;  // -E or -I
  bool skips_user_site = false;    // -s or -I
  bool has_safe_path = false;      // -P or -I
};

bool names_python(std::string_view program);
// `arguments` are those after the interpreter's name.
PythonCall parse_python_call(const CommandLine& arguments);
// What torchrun, "accelerate launch" or the like will run, given their name or module.
std::optional<PythonCall> call_behind_launcher(const std::string& launcher,
                                               const CommandLine& arguments);

// Removes env, nohup, timeout and the like, and returns the environment variables that they set.
CommandLine strip_wrappers(CommandLine& command);

// The "run" of uv, pixi, poetry, conda or mamba.
struct ManagedCall {
  std::string manager;
  std::string directory{};    // Of the project, where an option names it.
  std::string environment{};  // By name.
  std::string prefix{};
  std::string root{};  // Of conda's environments.
  bool enters_directory = false;
  bool uses_active = false;
  bool starts_afresh = false;  // It creates an environment, or resets environment variables.
  CommandLine command{};
};
std::optional<ManagedCall> parse_managed_call(const CommandLine& command);

}  // namespace gpuwhy
