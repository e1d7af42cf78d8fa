// Reads off a wheel's compiled files what they were built against. Metadata seldom says it.
#pragma once

#include "model/world.hpp"

namespace gpuwhy::inventory {

std::vector<Package> wheels_in_registry(const World& world);

// `known` is wheels_in_registry(world), made once for all wheels.
Ties read_ties(const World& world, const std::vector<Package>& known, const Package& wheel);

// As Explorer::abi.
int read_abi(const std::string& path, const std::string& of);

}  // namespace gpuwhy::inventory
