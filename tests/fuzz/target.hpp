// What a fuzz target defines, and what it may use.
#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

namespace gpuwhy {

// Hands the input to each of the target's parsers.
void fuzz(std::string_view input);

// For what must hold of any input.
inline void require(bool holds, std::string_view what) {
  if (!holds) {
    std::cerr << "It does not hold that " << what << "\n";
    std::abort();
  }
}

}  // namespace gpuwhy
