// Bounds-checked reads from untrusted little-endian bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace gpuwhy {

inline bool fits(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

// Element `index` of the array that starts at `offset`.
template <typename Record>
std::optional<Record> read_record(std::string_view bytes, uint64_t offset, uint64_t index = 0) {
  if (offset > bytes.size() || index >= (bytes.size() - offset) / sizeof(Record)) {
    return std::nullopt;
  }
  Record record;
  std::memcpy(&record, bytes.data() + offset + index * sizeof(Record), sizeof(Record));
  return record;
}

inline std::optional<std::string_view> read_string(std::string_view bytes, uint64_t offset) {
  const size_t end = bytes.find('\0', offset);
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  return bytes.substr(offset, end - offset);
}

}  // namespace gpuwhy
