// What an installed package asks of the GPU packages and of what they stand on.
//
// A requirement is in force if its marker holds for this Python. No installer records which extras
// were asked for, so an extra counts if another package asks for it, or if all that it adds is met.
#pragma once

#include <functional>

#include "model/explorer.hpp"
#include "packages/resolver.hpp"

namespace gpuwhy {

catalogue::Platform platform_of(const World& world);

// Gives every line of a package's metadata.
using ReadRequirements = std::function<const std::vector<std::string>&(const Package&)>;

// Those in force, without their markers: on the distribution `on`, or if that is empty, on any that
// a repair could change. One of conda's packages has all its own if it is built on a framework.
std::vector<std::string> requirements_in_force(const World& world, const Package& package,
                                               const std::string& on, const ReadRequirements& read);

// Those of no extra whose markers hold, on any distribution: what `pip check` goes by.
std::vector<std::string> plain_requirements(const World& world,
                                            const std::vector<std::string>& lines);

// The same as requirements_in_force above, read from the disk at the first call, or else from what
// the World holds.
std::vector<std::string> requirements_in_force(Explorer& explorer, const Package& package,
                                               const std::string& on = "");

}  // namespace gpuwhy
