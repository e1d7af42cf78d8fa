// Relates the names that a log prints to the registry of packages.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy::logs {

// The package that a module or a distribution belongs to: "jax" for "jaxlib", and so on. An unknown
// name stays as it is. Empty for NVIDIA's wheels, which only hold libraries.
std::string top_module(std::string_view name);

bool is_framework_or_backend(std::string_view module);
// Whether it takes a pool of GPU memory at its start.
bool preallocates(std::string_view module);

}  // namespace gpuwhy::logs
