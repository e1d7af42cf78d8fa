// The helper runs on the examined machine's glibc, which may be as old as 2.17. glibc 2.34 gave
// these functions new versions when it took in libdl, and still has the first ones.
#pragma once

#include <dlfcn.h>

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
