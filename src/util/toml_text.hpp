// What must be known of a user's TOML before toml++ gets it.
#pragma once

#include <string_view>

namespace gpuwhy {

// toml++ limits the nesting of values, but recurses without a limit over the parts of a dotted key.
bool has_too_long_toml_key(std::string_view line);

}  // namespace gpuwhy
