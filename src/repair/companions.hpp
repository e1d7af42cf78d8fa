// Which release of a companion, such as a framework's vision library, goes with which build of the
// framework. A pin tells only part of that: it names no CUDA, and newer releases have none.
#pragma once

#include "packages/resolver.hpp"

namespace gpuwhy::repair {

// Of a framework's or a companion's wheel. 0 for a CPU build. Absent where nothing tells.
std::optional<int> cuda_major_of(const catalogue::Build& release);

bool suits(const catalogue::Build& companion, const catalogue::Build& framework);

// Null where there is none. One that is `installed` keeps its version if it can.
const catalogue::Build* companion_for(const Requirement& companion,
                                      const catalogue::Build& framework,
                                      const catalogue::Platform& platform,
                                      const std::string& installed);

}  // namespace gpuwhy::repair
