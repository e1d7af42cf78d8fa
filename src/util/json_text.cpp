#include "util/json_text.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

// The next offset after `at` that is not inside a string.
size_t next_offset(std::string_view text, size_t at) {
  if (text[at] == '"') {
    for (++at; at < text.size() && text[at] != '"'; ++at) {
      at += static_cast<size_t>(text[at] == '\\');
    }
  }
  return at + 1;
}

}  // namespace

bool json_is_deeper_than(std::string_view text, size_t limit) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size() && depth <= limit; at = next_offset(text, at)) {
    depth += static_cast<size_t>(text[at] == '[' || text[at] == '{');
    depth -= static_cast<size_t>(depth > 0 && (text[at] == ']' || text[at] == '}'));
  }
  return depth > limit;
}

std::string with_plain_numbers(std::string text) {
  for (size_t at = 0; at < text.size(); at = next_offset(text, at)) {
    for (const std::string_view word : {"NaN", "Infinity"}) {
      if (text[at] == word[0] && text.compare(at, word.size(), word) == 0) {
        std::fill_n(text.data() + at, word.size(), ' ');
        text[at] = '0';
      }
    }
  }
  return text;
}

}  // namespace gpuwhy
