// Finds a package's GPU code wherever it lies, since many open it by a path that they work out.
#pragma once

#include <string>
#include <vector>

namespace gpuwhy::inventory {

// `package` is its directory, or its file if it is a lone extension module.
std::vector<std::string> find_gpu_files(const std::string& package);

}  // namespace gpuwhy::inventory
