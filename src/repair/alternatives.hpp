// The other builds of a framework that the catalogue holds, as pins for pip and for conda.
#pragma once

#include "repair/forecast.hpp"

namespace gpuwhy::repair {

inline constexpr std::array kCudaMajors{13, 12, 11};

// Builds for this CUDA major, the nearest to the release that is asked for now first.
std::vector<Requirement> alternatives_to(const Requirement& now, int major, const Target& target);
// Whether one of those can be installed from PyPI alone.
bool is_on_pypi(const Requirement& option);
// Whether the user has the host of each one's index in use, for whichever CUDA.
bool reaches_all(const catalogue::Platform& platform, const catalogue::Builds& releases);
Requirement pinned(const catalogue::Build& release, std::vector<std::string> extras);

// The CUDA builds of one of conda's frameworks that the target can install. The nearest to the
// release that is `asked` for comes first.
std::vector<std::string> cuda_pins_near(const std::string& name,
                                        const std::vector<CondaSpec>& asked,
                                        std::optional<int> major, const Target& target);
// The framework of the catalogue that one of conda's packages is, or stands for. Else "".
std::string conda_framework_of(const std::string& name);
bool is_metapackage(const std::string& name);
// The CUDA in the name of a build, as in "cuda120". Empty for any other.
std::string variant_of(std::string_view build);

}  // namespace gpuwhy::repair
