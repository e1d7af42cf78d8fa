// pip's or conda's requirements with some new pins put in, and the others moved out of their way.
#pragma once

#include "repair/forecast.hpp"

namespace gpuwhy::repair {

struct Repin {
  // Those that were given, in their places, and then any that were added. One that is to go has no
  // name.
  std::vector<Wanted> wanted;
  Forecast forecast;
  size_t changes = 0;
  size_t moves = 0;  // Changes to another release, not only to another build of it.
};

// A framework keeps its pin unless `pins` has one for it, so the forecast may still be a clash.
Repin with_pip_pins(Target target, const std::vector<Wanted>& given,
                    const std::vector<Requirement>& pins);

// What pip freeze and locks list only because a framework needs it.
bool only_follows(const Wanted& wanted);

// Gives those of `specs` in their places, and then any that were added. One that is to go has no
// name. Absent where the pins cannot stand beside a framework that keeps its own.
std::optional<std::vector<CondaSpec>> with_conda_pins(const Target& target,
                                                      std::vector<CondaSpec> specs,
                                                      const std::vector<std::string>& pins);

std::vector<CondaSpec> present_in(std::vector<CondaSpec> specs);

}  // namespace gpuwhy::repair
