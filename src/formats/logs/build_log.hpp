// Reads what an installer prints while it builds.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// The first error of a compiler or the linker, else the last exception, else the installer's own
// words. Empty for an empty log.
std::string first_build_error(std::string_view log);

// "3 of 12", from ninja's last line. Empty where there is none.
std::string build_progress(std::string_view log);

// The top-level module that the build could not import, or "".
std::string module_missed_by_build(std::string_view log);

// Whether the installer had found a source release, and failed in that one's own code.
bool failed_in_source(std::string_view log);

}  // namespace gpuwhy
