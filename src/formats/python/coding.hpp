// Source files that declare a double-byte encoding (PEP 263).
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy::python {

// In GBK, Big5 or Shift JIS, a character's second byte may look like a backslash or a bracket.
// Gives the source with such bytes moved out of ASCII. Absent for any other encoding.
std::optional<std::string> with_trail_bytes_masked(std::string_view source);

}  // namespace gpuwhy::python
