// The start-up file of glibc 2.34 and later asks for a __libc_start_main that older ones lack. It
// gets this one instead, which passes the call on to the one that is there. An old glibc then runs
// no constructors of the helper's own, so it must have none.
#include "system/helper_calls.hpp"

using StartMain = int(void*, int, char**, void*, void*, void*, void*);

__attribute__((visibility("hidden"))) StartMain start_main asm("__libc_start_main");

int start_main(void* main, int count, char** arguments, void* init, void* fini, void* loader_fini,
               void* stack_end) {
  auto* real = reinterpret_cast<StartMain*>(dlsym(RTLD_NEXT, "__libc_start_main"));
  return real(main, count, arguments, init, fini, loader_fini, stack_end);
}
