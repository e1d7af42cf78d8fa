// pip's and uv's own settings can send an install elsewhere, where the journal does not reach.
#pragma once

#include "formats/command_line.hpp"
#include "system/result.hpp"
#include "system/variables.hpp"

namespace gpuwhy::inventory {

// The variables to run an installer's command with. Its other settings, such as the index, stand.
// Fails, naming the setting, where one that cannot be overruled leads outside the environment.
Result<Variables> confined(const CommandLine& command, Variables variables);

}  // namespace gpuwhy::inventory
