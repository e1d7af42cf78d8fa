// Runs the steps on the real loader. Prints how each went, then every file that is mapped.
#include <array>
#include <cstdio>

#include <dlfcn.h>
#include <link.h>

#include "steps.hpp"

int main(int count, char** arguments) {
  std::array<void*, 64> handles{};
  size_t index = 0;
  for (int at = 1; at + 2 < count; at += 3, ++index) {
    const Step step(arguments + at);
    const int flags = (step.global ? RTLD_GLOBAL : 0) | (step.lazy ? RTLD_LAZY : RTLD_NOW);
    void* caller = step.caller >= 0 ? handles[static_cast<size_t>(step.caller)] : nullptr;
    if (caller != nullptr) {
      using Open = void (*)(const char*, int, void**);
      reinterpret_cast<Open>(dlsym(caller, "open_from_here"))(step.name, flags, &handles[index]);
    } else {
      handles[index] = dlopen(step.name, flags);
    }
    std::printf("step %s\n", handles[index] != nullptr ? "ok" : dlerror());
  }
  return dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* /*data*/) {
        std::printf("mapped %s\n", info->dlpi_name);
        return 0;
      },
      nullptr);
}
