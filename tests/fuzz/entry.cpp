// The entry point that libFuzzer calls.
#include <cstdint>

#include "target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gpuwhy::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
