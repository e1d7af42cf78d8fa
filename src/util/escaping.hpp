// Percent-encoding: any bytes as one ASCII word, for files that gpuwhy writes and reads back.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// "%20" for a space, as in a URL. The result needs no quoting in Python.
std::string escaped(std::string_view bytes);
std::string unescaped(std::string_view word);

}  // namespace gpuwhy
