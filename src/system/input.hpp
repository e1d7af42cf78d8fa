// Reads a file or standard input to its end, a piece at a time. A pipe will do.
#pragma once

#include <functional>
#include <string_view>

#include "util/result.hpp"

namespace gpuwhy::system {

// "-" is standard input. `take` gives false to stop early.
Result<void> read_pieces(const std::string& path,
                         const std::function<bool(std::string_view)>& take);

bool input_is_terminal();
// A pipe or a file, as opposed to a terminal or nothing.
bool input_is_redirected();

}  // namespace gpuwhy::system
