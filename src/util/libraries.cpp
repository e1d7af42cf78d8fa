// The compiled parts of toml++ and fmt, so that no other source has to generate them.
#define TOML_IMPLEMENTATION
#include "util/toml.hpp"

// Distributions have no static fmt, and do not install its src/format.cc. This takes the
// definitions of the header-only form, without their `inline`.
#define FMT_HEADER_ONLY
#define FMT_FORMAT_INL_H_
#include <fmt/format.h>
#undef FMT_FORMAT_INL_H_
#undef FMT_FUNC
#define FMT_FUNC
#include <fmt/format-inl.h>
