#include "util/escaping.hpp"

#include <cctype>
#include <charconv>

#include <fmt/format.h>

namespace gpuwhy {

std::string escaped(std::string_view bytes) {
  constexpr std::string_view kPlain = "/._-+=:,@<>[]";
  std::string word;
  for (const char each : bytes) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_plain = std::isalnum(byte) != 0 || kPlain.find(each) != std::string_view::npos;
    word += is_plain ? std::string(1, each) : fmt::format("%{:02x}", byte);
  }
  return word;
}

std::string unescaped(std::string_view word) {
  std::string bytes;
  while (!word.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        word.size() >= 3 && word[0] == '%' &&
        std::from_chars(word.data() + 1, word.data() + 3, byte, 16).ptr == word.data() + 3;
    bytes += is_escape ? static_cast<char>(byte) : word[0];
    word.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

}  // namespace gpuwhy
