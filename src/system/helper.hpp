// gpuwhy is linked statically, so that no LD_LIBRARY_PATH can break it, and so it cannot dlopen.
// A small dynamic program, helper_main.cpp, is embedded in it and started from memory instead.
#pragma once

#include <memory>

#include "system/child.hpp"

namespace gpuwhy::system {

// An unnamed file that can be executed or loaded. It is a memfd, or else, as before Linux 3.17, an
// unlinked file in the first temporary directory that is not mounted noexec.
Descriptor anonymous_executable(const char* name, std::string_view bytes,
                                const Variables& variables);

// The command's arguments are the helper's own, without a program name.
std::unique_ptr<Child> start_helper(Command command);

}  // namespace gpuwhy::system
