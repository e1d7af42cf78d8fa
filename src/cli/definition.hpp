// The one definition of gpuwhy's commands and flags. usage.hpp gives it as plain values.
#pragma once

#include "cli/invocation.hpp"
#include "cli/options.hpp"

namespace gpuwhy::cli {

// Each flag is checked alone and against those that it excludes or needs.
Result<Options> read_flags(const Invocation& invocation);

}  // namespace gpuwhy::cli
