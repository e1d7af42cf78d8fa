#pragma once

#include "model/world.hpp"
#include "system/result.hpp"

namespace gpuwhy::inventory {

// Asks the dynamic loader of `executable` which folders it searches.
Result<LoaderSetup> describe_loader(const std::string& executable, const Variables& variables);

}  // namespace gpuwhy::inventory
