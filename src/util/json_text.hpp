// Checks and fixes for a user's JSON before nlohmann::json parses it.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// nlohmann::json recurses to copy or write a value. A parser callback could measure the depth too,
// but it makes a list of objects take quadratic time.
bool json_is_deeper_than(std::string_view text, size_t limit);

// Python writes NaN and Infinity, and Jupyter reads them. They become 0, and offsets stay valid.
std::string with_plain_numbers(std::string text);

}  // namespace gpuwhy
