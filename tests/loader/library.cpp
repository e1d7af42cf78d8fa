// Linked into every library of a layout, so that the host can call dlopen on that library's behalf.
#include <dlfcn.h>

extern "C" void open_from_here(const char* name, int flags, void** handle) {
  // Storing the result keeps this from being a tail call, which would hide the caller.
  *handle = dlopen(name, flags);
}
