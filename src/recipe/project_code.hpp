// What a project's scripts take from other people's packages.
#pragma once

#include "recipe/recipe.hpp"

namespace gpuwhy::recipe {

struct ProjectUses {
  std::vector<Use> uses;
  std::string imported_as;  // As in Recipe.
};

// Through the project's own modules, in the order in which the first script meets them.
ProjectUses uses_of(const ProjectFiles& files, const Recipe& recipe,
                    const std::vector<std::string>& scripts);

// Where an installed project's modules are.
std::string module_directory(const ProjectFiles& files, const std::string& project);

}  // namespace gpuwhy::recipe
