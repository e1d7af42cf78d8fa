// uvx and pre-commit put gpuwhy into an environment of its own, and that first on PATH.
#pragma once

#include "util/variables.hpp"

namespace gpuwhy::inventory {

// The variables as they were before, so that `python` is the user's again.
Variables without_tool_environment(Variables variables);

}  // namespace gpuwhy::inventory
