#include "formats/python/coding.hpp"

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::python {
namespace {

// In lower case, without hyphens and underscores.
std::string declared_coding(std::string_view source) {
  for (int count = 0; count < 2; ++count) {
    const std::string_view line = source.substr(0, source.find_first_of("\r\n"));
    source.remove_prefix(line.size());
    source.remove_prefix(source.starts_with("\r\n") ? 2 : std::min<size_t>(source.size(), 1));
    if (!trimmed(line).empty() && !trimmed(line).starts_with('#')) {
      break;
    }
    if (const size_t at = std::min(line.find("coding:"), line.find("coding="));
        at != std::string_view::npos) {
      std::string name = lowered(trimmed(line.substr(at + std::string_view("coding:").size())));
      std::erase_if(name, [](char letter) { return letter == '-' || letter == '_'; });
      return name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"));
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> with_trail_bytes_masked(std::string_view source) {
  static const auto double_byte = embedded::list("data/python.toml", "double_byte_codings");
  static const auto shift_jis = embedded::list("data/python.toml", "shift_jis_codings");
  const std::string coding = declared_coding(source);
  const bool is_shift_jis = has(shift_jis, coding);
  if (!is_shift_jis && !has(double_byte, coding)) {
    return std::nullopt;
  }
  std::string masked(source);
  for (size_t at = 0; at + 1 < masked.size(); ++at) {
    const auto lead = static_cast<unsigned char>(masked[at]);
    const auto trail = static_cast<unsigned char>(masked[at + 1]);
    const bool is_half_width_kana = is_shift_jis && lead >= 0xA0 && lead < 0xE0;
    if (lead > 0x80 && !is_half_width_kana && trail >= '0') {
      masked[++at] = static_cast<char>(trail | 0x80U);
    }
  }
  return masked;
}

}  // namespace gpuwhy::python
