#include "util/unicode.hpp"

#include <cstring>

#include <utf8.h>

namespace gpuwhy {
namespace {

bool is_high_surrogate(char16_t unit) { return (unit & 0xFC00) == 0xD800; }
bool is_low_surrogate(char16_t unit) { return (unit & 0xFC00) == 0xDC00; }

// Converts between a file's byte order and ours, which is little-endian.
char16_t in_order_of(std::string_view mark, char16_t unit) {
  return mark[0] == '\xFF' ? unit : __builtin_bswap16(unit);
}

char16_t unit_at(std::string_view bytes, size_t index) {
  char16_t unit = 0;
  std::memcpy(&unit, &bytes[2 * index], 2);
  return in_order_of(bytes, unit);
}

}  // namespace

std::string_view byte_order_mark(std::string_view bytes) {
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (bytes.starts_with(mark)) {
      return mark;
    }
  }
  return "";
}

std::string to_utf8(std::string bytes) {
  if (!is_utf16(bytes)) {
    bytes.erase(0, byte_order_mark(bytes).size());
    return bytes;
  }
  std::u16string units;
  for (size_t index = 1; index < bytes.size() / 2; ++index) {
    units += unit_at(bytes, index);
  }
  // utfcpp throws at an unpaired surrogate, and the rest of a damaged log is still worth reading.
  for (size_t index = 0; index < units.size(); ++index) {
    if (is_high_surrogate(units[index]) && is_low_surrogate(units[index + 1])) {
      ++index;
    } else if (is_high_surrogate(units[index]) || is_low_surrogate(units[index])) {
      units[index] = u'\uFFFD';
    }
  }
  return utf8::utf16to8(units);
}

std::string from_utf8(std::string_view text, std::string_view mark) {
  std::string bytes(mark);
  if (!is_utf16(mark)) {
    return bytes.append(text);
  }
  for (char16_t unit : utf8::utf8to16(utf8::replace_invalid(text))) {
    unit = in_order_of(mark, unit);
    bytes.append(reinterpret_cast<const char*>(&unit), 2);
  }
  return bytes;
}

size_t complete_utf16_size(std::string_view bytes) {
  const size_t units = bytes.size() / 2;
  return 2 * (is_high_surrogate(unit_at(bytes, units - 1)) ? units - 1 : units);
}

}  // namespace gpuwhy
