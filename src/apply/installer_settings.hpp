// pip's and uv's own settings can send an install elsewhere, where the journal does not reach.
#pragma once

#include "formats/shell/command_line.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::apply {

// The variables to run an installer's command with. Its other settings, such as the index, stand.
// Fails, naming the setting, where one that cannot be overruled leads outside the environment.
Result<Variables> confined(const CommandLine& command, Variables variables);

}  // namespace gpuwhy::apply
