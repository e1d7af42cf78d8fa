// What conda would install for an environment.yml. The catalogue holds only some of conda-forge's
// builds, so a choice counts only where the file leaves no room for those that it lacks.
#pragma once

#include "packages/conda_solver.hpp"
#include "repair/forecast.hpp"

namespace gpuwhy::repair {

// conda's lines that the catalogue can judge.
struct CondaSelection {
  std::vector<CondaSpec> specs;
  std::vector<std::optional<size_t>> places;  // In the manifest.
  std::vector<std::string> others;
  std::vector<Unknown> unknowns;
  bool is_exported = false;  // Other packages are held to their builds, and would have to move too.

  [[nodiscard]] bool names_framework() const;
};

struct CondaChoice {
  catalogue::Builds builds;  // Empty where the catalogue's do not meet the specs.
  std::string doubt{};       // Why conda may choose otherwise, in a way that matters.
  std::string doubted{};     // The framework that this is about.
};

// Where they are not for the catalogue to judge, it has no specs.
CondaSelection select_conda(const Manifest& manifest, const catalogue::Platform& platform);

// Then conda's frameworks are unread, its libraries are the system's, and its bounds on NumPy and
// SciPy hold for pip.
void leave_conda_unplanned(Manifest& manifest, const catalogue::Platform& platform);

CondaChoice choose_conda(const Target& target, const std::vector<CondaSpec>& specs);

// The newest of `pythons` for which the catalogue has the frameworks that conda is asked for.
std::optional<Version> python_for_conda(const Manifest& manifest, catalogue::Platform platform,
                                        const std::vector<Version>& pythons);

}  // namespace gpuwhy::repair
