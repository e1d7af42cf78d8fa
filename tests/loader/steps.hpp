// The command line that host.cpp runs on the real loader and replay.cpp on gpuwhy's. Each step is
// three arguments: the caller (the index of an earlier step, or -1 for the program), the name to
// open, and the flags "g" for global and "l" for lazy.
#pragma once

#include <cstdlib>
#include <cstring>

struct Step {
  explicit Step(char** arguments)
      : caller(static_cast<int>(std::strtol(arguments[0], nullptr, 10))),
        name(arguments[1]),
        global(std::strchr(arguments[2], 'g') != nullptr),
        lazy(std::strchr(arguments[2], 'l') != nullptr) {}

  int caller;
  const char* name;
  bool global;
  bool lazy;
};
