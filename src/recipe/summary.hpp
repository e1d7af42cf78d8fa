// What `plan DIR` and `setup` have to tell of a recipe and of the environment for it.
#pragma once

#include "recipe/draft.hpp"
#include "recipe/recipe.hpp"

namespace gpuwhy::recipe {

struct Summary {
  const Recipe& recipe;
  Version authors_python;
  Result<Draft> draft;       // Or why the recipe cannot work on the target.
  bool is_resolved = false;  // By uv. Otherwise only the catalogue's packages are chosen.
  std::string proven_on{};   // The day of an earlier run whose pins these are.
  // These are set once the environment is made.
  std::string environment{};
  std::string pins_file{};
  std::vector<std::string> start{};
};

struct VersionChange {
  std::string name;
  std::string from;  // Empty for one that the project does not name.
  std::string to;
  std::string reason;
};

// From the author's versions: Python first, then the frameworks. NVIDIA's wheels are left out.
std::vector<VersionChange> changes_in(const Summary& summary);
uint64_t bytes_in(const Lock& lock);
// The projects, addresses and source releases whose own code an install would run.
std::vector<std::string> code_to_run(const Summary& summary);
// A requirements file.
std::string pins_of(const Summary& summary);

}  // namespace gpuwhy::recipe
