// Asks an interpreter about itself, then works out sys.path as its site module would.
#pragma once

#include "inventory/choose_python.hpp"
#include "model/world.hpp"

namespace gpuwhy::inventory {

// `script`, unless empty, is compiled but not run: a syntax error in it is a failure.
Result<Interpreter> describe_interpreter(const PythonChoice& choice, const std::string& script,
                                         const Variables& variables,
                                         std::vector<Unknown>& unknowns);

}  // namespace gpuwhy::inventory
