// A lazy module imports a name only when it is asked for, through __getattr__ (PEP 562) or an
// object that takes its place in sys.modules. Its table of names has no fixed form, and is often
// computed. But type checkers need the same facts, so the module repeats them as ordinary imports
// that never run: under `if TYPE_CHECKING`, or in a .pyi stub. Those are what is read here, and
// for the names that they leave out, the table of Hugging Face's packages.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/python/tokens.hpp"

namespace gpuwhy::python {

// Whether this line, at module level, defines __getattr__ or assigns to sys.modules[__name__].
bool makes_module_lazy(Tokens line);

struct LazyNames {
  // For each name, the module that it is imported from, and its name there. Empty for a name
  // that the module binds when it runs.
  std::map<std::string, std::vector<std::string>> origins;
  std::vector<std::string> starred;  // The modules of "from module import *".
};

// In a stub, every import counts.
LazyNames read_lazy_names(std::string_view source, bool is_stub);

}  // namespace gpuwhy::python
