#pragma once

#include "model/world.hpp"
#include "util/result.hpp"

namespace gpuwhy::inventory {

// Asks the dynamic loader of `executable` which directories it searches.
Result<LoaderSetup> describe_loader(const std::string& executable, const Variables& variables);

// Reads the output of LD_DEBUG=libs that this asks for.
void parse_ld_debug(const std::string& trace, LoaderSetup& setup);

}  // namespace gpuwhy::inventory
