// conda's lines with some new pins put in, and the others moved out of their way.
#pragma once

#include "repair/forecast.hpp"

namespace gpuwhy::repair {

// Gives those of `specs` in their places, and then any that were added. One that is to go has no
// name. Absent where the pins cannot stand beside a framework that keeps its own.
std::optional<std::vector<CondaSpec>> with_conda_pins(const Target& target,
                                                      std::vector<CondaSpec> specs,
                                                      const std::vector<std::string>& pins);

std::vector<CondaSpec> present_in(std::vector<CondaSpec> specs);

}  // namespace gpuwhy::repair
