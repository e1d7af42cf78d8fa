// A phrase is a message as a program prints it, with {placeholders} for what varies; docs/logs.md
// lists them. It matches in any case, and however a terminal or a web page has broken or joined its
// lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// In RE2's syntax, with a named group for each named placeholder.
std::string expression_of(std::string_view phrase);

// Squeezed strings, one of which occurs in every match. They are far quicker to search for.
std::vector<std::string> anchors_of(std::string_view phrase);

// In lower case, without white space or the ">" of a quotation.
std::string squeezed(std::string_view text);

}  // namespace gpuwhy
