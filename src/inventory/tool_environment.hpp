// uvx and pre-commit put gpuwhy into its own environment, and put that first on PATH.
#pragma once

#include "util/variables.hpp"

namespace gpuwhy::inventory {

// The environment variables without that one, so that `python` is the user's again.
Variables without_tool_environment(Variables variables);

}  // namespace gpuwhy::inventory
