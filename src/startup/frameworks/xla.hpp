// The parts of JAX's start-up that belong to XLA: its choice of ptxas, and its pool of GPU memory.
#pragma once

#include "startup/frameworks/jax_build.hpp"

namespace gpuwhy::startup {

// The toolkit folder that JAX picks at import and hands to XLA. Empty where it finds none.
std::string preferred_toolkit(Process& process, const JaxBuild& build);

// `xla` is the library that holds the compiler.
void choose_ptxas(Process& process, const JaxBuild& build, const std::string& toolkit,
                  ObjectId xla);

void require_libdevice(Process& process, const JaxBuild& build, const std::string& toolkit,
                       ObjectId xla);

void take_pool(Process& process, const JaxBuild& build);

}  // namespace gpuwhy::startup
