// The machine that the stand-in libraries pretend to be, set through STAND_IN_* variables.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace stand_in {

inline const char* text(const char* variable, const char* fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

inline long number(const char* variable, long fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::strtol(value, nullptr, 10) : fallback;
}

inline const char* gpu_name() { return text("STAND_IN_GPU", "NVIDIA GeForce RTX 4090"); }
inline int gpu_count() { return static_cast<int>(number("STAND_IN_COUNT", 1)); }
inline int capability() { return static_cast<int>(number("STAND_IN_CAPABILITY", 89)); }
inline size_t total_bytes() {
  return static_cast<size_t>(number("STAND_IN_TOTAL_MIB", 24564)) << 20;
}
inline size_t used_bytes() { return static_cast<size_t>(number("STAND_IN_USED_MIB", 0)) << 20; }

// STAND_IN_FAULT is "FUNCTION:hang", "FUNCTION:crash" or "FUNCTION:<status>".
inline int fault(const char* function) {
  const char* setting = text("STAND_IN_FAULT", "");
  const size_t length = std::strlen(function);
  if (std::strncmp(setting, function, length) != 0 || setting[length] != ':') {
    return 0;
  }
  const char* kind = setting + length + 1;
  if (std::strcmp(kind, "crash") == 0) {
    std::abort();
  }
  while (std::strcmp(kind, "hang") == 0) {
    pause();
  }
  return static_cast<int>(std::strtol(kind, nullptr, 10));
}

}  // namespace stand_in
