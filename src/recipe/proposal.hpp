// From a recipe to the environment that comes nearest to it on the target.
#pragma once

#include "recipe/fit.hpp"
#include "recipe/recipe.hpp"
#include "recipe/solver.hpp"

namespace gpuwhy::recipe {

// The one that the project names, or else one of its time for which its pins have wheels.
Version authors_python(const Recipe& recipe, const std::string& cpu);

// What the project asks for, on this Python.
Draft first_draft(const Recipe& recipe, const catalogue::Platform& platform);

struct ProposalSettings {
  bool may_change_python = true;
  bool builds_extensions = false;
  std::vector<std::string> index_options{};
  Solver* solver = nullptr;  // Without one, only the catalogue's packages are chosen.
};

// `target` has the author's Python.
Result<Draft> propose(const Recipe& recipe, const repair::Target& target,
                      const ProposalSettings& settings);

// Where git gave no date, or one before a pin of the README: the index knows the day of every pin,
// and the catalogue only of a few.
void date_by_all_pins(Recipe& recipe, const Version& python, Solver& solver);

// The address or the directory that the project takes this module from, or "".
std::string source_elsewhere(const std::string& module, const Recipe& recipe);

// For a module that nothing has installed: what the project says of it anywhere, or else its bare
// name. The name is empty where the index's package would be a stranger's.
Requirement requirement_for(const std::string& module, const Recipe& recipe);

}  // namespace gpuwhy::recipe
