// Text files in UTF-8, or in UTF-16 with a byte order mark, as Windows tools write them.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// Empty where the bytes start with none.
std::string_view byte_order_mark(std::string_view bytes);
inline bool is_utf16(std::string_view bytes) { return byte_order_mark(bytes).size() == 2; }

// Drops the byte order mark. An unpaired surrogate becomes U+FFFD.
std::string to_utf8(std::string bytes);
// The reverse: `mark`, then the text in the encoding that it stands for.
std::string from_utf8(std::string_view text, std::string_view mark);

// For UTF-16 that arrives in chunks: its size without a character that is still incomplete.
size_t complete_utf16_size(std::string_view bytes);

}  // namespace gpuwhy
