// The environments that uv, pixi, poetry and conda run a command in.
#pragma once

#include "formats/command_line.hpp"
#include "system/result.hpp"
#include "system/variables.hpp"

namespace gpuwhy::inventory {

// The environment's folder.
Result<std::string> environment_of(const ManagedCall& call, const Variables& variables);

}  // namespace gpuwhy::inventory
