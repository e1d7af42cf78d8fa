// Shared by the files of the helper program, and by no others.
#pragma once

#include "system/helper_glibc.hpp"
#include "system/helper_protocol.hpp"

namespace gpuwhy::helper {

template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr ? function(arguments...) : system::kNoSuchFunction;
}

// Answers requests on standard input until that is closed.
void serve_probe();

}  // namespace gpuwhy::helper
