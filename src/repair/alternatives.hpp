// The pins that could stand in the place of a framework's requirement.
#pragma once

#include "repair/forecast.hpp"

namespace gpuwhy::repair {

// Builds for this CUDA major, the nearest to the release that is asked for now first.
std::vector<Requirement> alternatives_to(const Requirement& now, int major, const Target& target);

Requirement pinned(const catalogue::Build& release, std::vector<std::string> extras);

}  // namespace gpuwhy::repair
