// Which releases of a package have a name that an exception misses.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy::api_changes {

// A requirement, such as "transformers>=4.31,<4.35". Empty where no table knows the name.
std::string pin_for(const std::string& error);
// Whether the name is one that the tables would know of, had a release dropped it.
bool would_know_of(const std::string& error);

}  // namespace gpuwhy::api_changes
