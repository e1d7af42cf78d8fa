// Reads a file or standard input to its end, in chunks. Pipes work too.
#pragma once

#include <functional>
#include <string_view>

#include "util/result.hpp"

namespace gpuwhy::system {

// "-" is standard input. `take` returns false to stop early.
Result<void> read_chunks(const std::string& path,
                         const std::function<bool(std::string_view)>& take);

bool input_is_terminal();
// A pipe or a file, as opposed to a terminal or nothing.
bool input_is_redirected();

}  // namespace gpuwhy::system
