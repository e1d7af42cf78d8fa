// Tells whoever watches a terminal why nothing is happening.
#pragma once

#include <chrono>
#include <string>

#include <unistd.h>

namespace gpuwhy::system {

inline constexpr std::chrono::seconds kLongWait{1};

// Set once, before any thread starts.
inline void (*write_notice)(const std::string& text) = nullptr;

inline void announce_wait(const std::string& awaited) {
  if (write_notice != nullptr && isatty(STDERR_FILENO) == 1) {
    write_notice("waiting for " + awaited);
  }
}

}  // namespace gpuwhy::system
