#include "model/finding.hpp"

#include <array>

namespace gpuwhy {
namespace {

template <typename Enum, typename... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<size_t>(value));
}

}  // namespace

std::string_view name_of(Severity severity) { return pick(severity, "error", "warning", "note"); }

std::string_view name_of(Confidence confidence) {
  return pick(confidence, "certain", "likely", "possible");
}

std::string_view name_of(Verdict verdict) {
  return pick(verdict, "ok", "warning", "broken", "unknown");
}

}  // namespace gpuwhy
