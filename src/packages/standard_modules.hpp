// The modules that come with Python.
#pragma once

#include <string_view>

namespace gpuwhy {

// `name` is a top-level one.
bool is_standard_module(std::string_view name);

}  // namespace gpuwhy
