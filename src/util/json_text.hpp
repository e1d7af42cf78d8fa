// What must be done to JSON before nlohmann::json gets it.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// It recurses to copy or write a value. Its parser's callback could tell the depth too, but with
// one, a list of objects takes quadratic time.
bool json_is_deeper_than(std::string_view text, size_t limit);

// Python writes NaN and Infinity, and Jupyter reads them. They become 0, and every place stays.
std::string with_plain_numbers(std::string text);

}  // namespace gpuwhy
