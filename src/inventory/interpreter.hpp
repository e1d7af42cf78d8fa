// Asks an interpreter about itself, then works out sys.path as its site module would.
#pragma once

#include <functional>

#include "inventory/choose_python.hpp"
#include "model/world.hpp"

namespace gpuwhy::inventory {

// What describe_python.py prints: the values for each name.
using PythonAnswers = std::map<std::string, std::vector<std::string>>;
PythonAnswers parse_python_answers(std::string_view output);

struct PthFile {
  std::vector<std::string> directories;
  std::vector<std::string> finders;  // The modules of setuptools' editable installs.
};

PthFile parse_pth(const std::string& bytes);

// `script`, unless empty, is compiled but not run: a syntax error in it is a failure.
// `while_waiting` is called once, while the interpreter starts.
Result<Interpreter> describe_interpreter(const PythonChoice& choice, const std::string& script,
                                         const Variables& variables, std::vector<Unknown>& unknowns,
                                         const std::function<void()>& while_waiting);

}  // namespace gpuwhy::inventory
