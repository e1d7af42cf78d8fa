// Shared by the files of the helper program, and by no others.
#pragma once

#include <dlfcn.h>

#include "system/helper_protocol.hpp"

// The helper runs on the examined machine's glibc, which may be as old as 2.17. glibc 2.34 gave
// these functions new versions when it took in libdl, and still has the first ones.
#if defined(__x86_64__)
#define GPUWHY_FIRST_GLIBC "GLIBC_2.2.5"
asm(".symver dlinfo, dlinfo@GLIBC_2.3.3");
#else
#define GPUWHY_FIRST_GLIBC "GLIBC_2.17"
asm(".symver dlinfo, dlinfo@GLIBC_2.17");
#endif

asm(".symver dlopen, dlopen@" GPUWHY_FIRST_GLIBC);
asm(".symver dlsym, dlsym@" GPUWHY_FIRST_GLIBC);
asm(".symver dlerror, dlerror@" GPUWHY_FIRST_GLIBC);

namespace gpuwhy::helper {

template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr ? function(arguments...) : system::kNoSuchFunction;
}

// Both answer requests on standard input until that is closed.
void serve_probe();
void serve_nvml();

}  // namespace gpuwhy::helper
