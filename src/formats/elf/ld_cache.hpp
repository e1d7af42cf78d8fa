// /etc/ld.so.cache, as written by ldconfig since glibc 2.2.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// The one path that the loader would take for each name that starts with `prefix`. `subdirectories`
// are those that this CPU supports, best first. A damaged cache has no entries, as for the loader.
std::map<std::string, std::string> read_ld_cache(std::string_view bytes, std::string_view prefix,
                                                 int machine,
                                                 const std::vector<std::string>& subdirectories);

}  // namespace gpuwhy
