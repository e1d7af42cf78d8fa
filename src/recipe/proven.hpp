// The outcome of a `setup` that worked, kept so that the same one need only install its pins.
#pragma once

#include "recipe/draft.hpp"
#include "recipe/recipe.hpp"

namespace gpuwhy::recipe {

struct Proven {
  std::string day;  // On which its imports were run.
  std::string recipe_date;
  std::string dated_by;
  Draft draft;               // Enough to install and to report, but not to resolve again.
  std::vector<bool> worked;  // For each of the recipe's uses.
};

// Equal for two recipes only if `setup` would treat them alike, in the same `circumstances`.
std::string name_of_proven(const Recipe& recipe, const std::vector<std::string>& circumstances);

std::string write_proven(const Proven& proven);
// Absent for a file that is damaged, or of another recipe.
std::optional<Proven> read_proven(std::string_view text, const Recipe& recipe);

}  // namespace gpuwhy::recipe
