// Parses TOML that a user wrote, which may be malformed or hostile.
#pragma once

#include "util/limits.hpp"
#include "util/result.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy {

struct TomlError {
  size_t line = 0;
  std::string what;
  bool is_over_limit = false;  // Another parser may still accept the file.
};

// toml++ limits the nesting of values, but recurses without a limit over the parts of a dotted key.
inline bool has_too_long_toml_key(std::string_view line) {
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

inline tl::expected<toml::table, TomlError> parse_user_toml(std::string_view text) {
  size_t line = 1;
  for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n"), ++line) {
    if (has_too_long_toml_key(before(rest, "\n"))) {
      return tl::make_unexpected(TomlError{
          line, "this key has more than " + std::to_string(limits::kTomlKeyParts) + " parts",
          true});
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return tl::make_unexpected(TomlError{error.source().begin.line,
                                         "this is not TOML: " + std::string(error.description())});
  }
}

}  // namespace gpuwhy
