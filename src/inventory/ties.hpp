// Reads off a wheel's compiled files what they were built against. Metadata seldom says it.
#pragma once

#include "model/world.hpp"

namespace gpuwhy::inventory {

Ties read_ties(const World& world, const Package& wheel);

// As Explorer::abi.
int read_abi(const std::string& path, const std::string& of);

}  // namespace gpuwhy::inventory
