#include "util/toml_text.hpp"

#include "util/limits.hpp"

namespace gpuwhy {

bool has_too_long_toml_key(std::string_view line) {
  size_t parts = 1;
  char quote = 0;
  for (size_t at = 0; at < line.size() && parts <= limits::kTomlKeyParts; ++at) {
    const char letter = line[at];
    if (quote != 0) {
      at += static_cast<size_t>(quote == '"' && letter == '\\');
      quote = letter == quote ? '\0' : quote;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == '#') {
      break;
    } else if (letter == '=' || letter == ',') {
      parts = 1;
    } else if (letter == '.' && !line.substr(at).starts_with("..")) {
      ++parts;
    }
  }
  return parts > limits::kTomlKeyParts;
}

}  // namespace gpuwhy
