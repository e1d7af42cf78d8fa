#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Objects where the framework `name` is imported from elsewhere than the environment's own copy, or
// where pip has written over conda's. Does nothing for any other module.
void check_shadowing(Process& process, const std::string& name, const Module& module);

}  // namespace gpuwhy::replay
