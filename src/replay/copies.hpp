// Looks for every copy of a library, on the loader's path and off it.
#pragma once

#include "model/explorer.hpp"
#include "model/outcome.hpp"

namespace gpuwhy::replay {

// Files with the same stem as `name`, of any major. `route` may be null.
std::vector<Copy> find_copies(Explorer& explorer, const std::string& name, const Route& route);

// Adds the copies of the tool that the search did not come to.
void add_tool_copies(Explorer& explorer, ToolUse& use);

// Fills in the copies of each need that is not met, for the rules to choose a cause and a fix.
void add_copies(Explorer& explorer, Outcome& outcome);

}  // namespace gpuwhy::replay
