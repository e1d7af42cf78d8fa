#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace gpuwhy {

// A value, or a sentence for the user that names the cause.
template <typename Value>
using Result = tl::expected<Value, std::string>;

inline tl::unexpected<std::string> failure(std::string cause) {
  return tl::unexpected<std::string>(std::move(cause));
}

}  // namespace gpuwhy
