// A World as JSON. The tests' recordings use it; the format is not stable between releases.
#pragma once

#include "model/world.hpp"
#include "system/result.hpp"

namespace gpuwhy {

std::string serialise(const World& world);
Result<World> deserialise(std::string_view text);

}  // namespace gpuwhy
