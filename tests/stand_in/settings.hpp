// The machine that the stand-in libraries pretend to be, set through STAND_IN_* variables.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

#include "machines.hpp"

namespace stand_in {

inline const char* text(const char* variable, const char* fallback) {
  const char* machine = std::getenv("STAND_IN_MACHINE");
  for (const Default& each : kDefaults) {
    const bool applies = machine != nullptr && std::strcmp(each.machine, machine) == 0 &&
                         std::strcmp(each.variable, variable) == 0;
    fallback = applies ? each.value : fallback;
  }
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

// A list has a value for each card in the order of the bus, and its last stands for the rest.
inline const char* for_card(const char* list, int card) {
  for (const char* comma = nullptr; card > 0 && (comma = std::strchr(list, ',')) != nullptr;
       --card) {
    list = comma + 1;
  }
  return list;
}

inline long number(const char* variable, long fallback, int card = 0) {
  const char* value = text(variable, nullptr);
  return value != nullptr ? std::strtol(for_card(value, card), nullptr, 10) : fallback;
}

inline int card_count() { return static_cast<int>(number("STAND_IN_COUNT", 1)); }
inline int capability(int card) {
  return static_cast<int>(number("STAND_IN_CAPABILITY", 89, card));
}
inline size_t total_bytes(int card) {
  return static_cast<size_t>(number("STAND_IN_TOTAL_MIB", 24564, card)) << 20;
}
inline size_t used_bytes(int card) {
  return static_cast<size_t>(number("STAND_IN_USED_MIB", 0, card)) << 20;
}

inline void write_name(char* name, size_t size, int card) {
  const char* start = for_card(text("STAND_IN_GPU", "NVIDIA GeForce RTX 4090"), card);
  std::snprintf(name, size, "%.*s", static_cast<int>(std::strcspn(start, ",")), start);
}

// Takes STAND_IN_START_MS, once in a process, and notes that in the file STAND_IN_STARTS.
inline void start(const char* function, bool& has_started) {
  if (has_started) {
    return;
  }
  has_started = true;
  if (FILE* log = std::fopen(text("STAND_IN_STARTS", "/dev/null"), "a")) {
    std::fprintf(log, "%s\n", function);
    std::fclose(log);
  }
  usleep(static_cast<useconds_t>(number("STAND_IN_START_MS", 0) * 1000));
}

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
