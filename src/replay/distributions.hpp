// What the installed distributions' metadata says of a program's imports.
#pragma once

#include <set>

#include "replay/process.hpp"

namespace gpuwhy::replay {

struct MissingImport {
  std::string module;    // A top-level one, which was not found.
  std::string importer;  // The top-level package that asks for it. Empty for the user's own code.
  bool is_lazy = false;  // A lazy module may hand out a placeholder instead.
};

// For an import that is certain and unguarded. Adds a problem, unless something that the replay
// cannot follow may supply the module.
void check_missing(Process& process, const MissingImport& missing);

// Those of the wheel that holds this file, with those of its extras that are in force.
std::vector<std::string> requirements_behind(Explorer& explorer, const std::string& file);

// Finds where one of these top-level modules requires another release of a second.
void check_requirements(Process& process, const std::set<std::string>& modules);

}  // namespace gpuwhy::replay
