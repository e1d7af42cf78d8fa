// The environments that uv, pixi, poetry and conda run a command in.
#pragma once

#include "formats/shell/command_line.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::inventory {

// The environment's directory.
Result<std::string> environment_of(const ManagedCall& call, const Variables& variables);

}  // namespace gpuwhy::inventory
