// Asks an interpreter about itself, then works out sys.path as its site module would.
#pragma once

#include <functional>

#include "inventory/choose_python.hpp"
#include "model/world.hpp"

namespace gpuwhy::inventory {

// `script`, unless empty, is compiled but not run: a syntax error in it is a failure.
// `meanwhile` is called once, while the interpreter starts.
Result<Interpreter> describe_interpreter(const PythonChoice& choice, const std::string& script,
                                         const Variables& variables, std::vector<Unknown>& unknowns,
                                         const std::function<void()>& meanwhile);

}  // namespace gpuwhy::inventory
