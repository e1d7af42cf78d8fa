// Which interpreter to examine, and why that one.
#pragma once

#include <string>

#include "inventory/project.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::inventory {

struct PythonChoice {
  std::string path;
  std::string because;
  Variables kernel_variables{};
};

// gpuwhy's Python package sets this to the interpreter that it runs on.
inline constexpr const char* kCallingPython = "GPUWHY_CALLING_PYTHON";

// `given` is --python, and may be empty.
Result<PythonChoice> choose_python(const std::string& given, const Variables& variables);
// `kernel` is the name in a notebook.
Result<PythonChoice> choose_kernel(const std::string& kernel, const Variables& variables,
                                   const Project& project);

// A project's own environment in `directory` or above it, unless that is `prefix`.
std::string inactive_project_environment(std::string directory, const std::string& prefix);

// Empty where PATH has no such program.
std::string find_on_path(const std::string& name, const Variables& variables);

// uvx and pre-commit put gpuwhy into its own environment, and put that first on PATH.
// The environment variables without that one, so that `python` is the user's again.
Variables without_tool_environment(Variables variables);

}  // namespace gpuwhy::inventory
