// What gpuwhy and its helper send each other during a probe. A request is a verb, a space and the
// verb's bytes. An answer is a status as a decimal number, a space and more bytes.
#pragma once

#include <cstddef>

namespace gpuwhy::system {

inline constexpr size_t kLargestMessage = size_t{64} << 10;

// The helper prints this when it has nothing more to tell.
inline constexpr const char* kLastLine = "done\n";

// Other statuses are those of the library that was called.
inline constexpr int kNoSuchFunction = -1;
inline constexpr int kCannotOpen = -2;

}  // namespace gpuwhy::system
