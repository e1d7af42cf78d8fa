// Packages that are pinned to another release of a framework than the one that is imported.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Their extensions are judged by their symbols too, but most releases check more than those.
void check_dependents(Process& process, const std::string& framework, const Version& release,
                      const std::string& label);

}  // namespace gpuwhy::replay
