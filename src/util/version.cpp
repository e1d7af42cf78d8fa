#include "util/version.hpp"

#include <charconv>

#include "util/text.hpp"

namespace gpuwhy {

Version::Version(std::initializer_list<int> parts) : parts_(parts) {
  for (const int part : parts) {
    text_.append(text_.empty() ? "" : ".").append(std::to_string(part));
  }
}

std::optional<Version> Version::parse(std::string_view text) {
  constexpr int kLargestPart = 99'999'999;  // Leaves room for the sums that callers do.
  Version version;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end && *at != '-';) {
    int part = 0;
    const auto [next, error] = std::from_chars(at, end, part);
    if (error != std::errc()) {
      break;
    }
    version.parts_.push_back(std::min(part, kLargestPart));
    version.text_.append(version.text_.empty() ? "" : ".").append(at, next);
    at = next < end && *next == '.' ? next + 1 : end;
  }
  return version.parts_.empty() ? std::nullopt : std::optional(version);
}

Version Version::first(size_t count) const {
  std::vector<std::string> parts = split(text_, ".");
  parts.resize(std::min(count, parts.size()));
  return parse(join(parts, ".")).value_or(Version());
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (size_t index = 0; index < std::max(size(), other.size()); ++index) {
    if (part(index) != other.part(index)) {
      return part(index) <=> other.part(index);
    }
  }
  return std::strong_ordering::equal;
}

VersionRange VersionRange::compatible_with(const Version& version) {
  return {version.first(2), Version{version.part(0) + 1}};
}

bool VersionRange::admits(const Version& version) const {
  return version >= lowest && (!below || version < *below);
}

std::string VersionRange::specifier() const {
  return ">=" + lowest.text() + (below ? ",<" + below->text() : "");
}

std::string VersionRange::in_words() const {
  if (!below) {
    return lowest.text() + " or later";
  }
  const std::string series = lowest.first(1).text() + ".x";
  return lowest == lowest.first(1) ? series : lowest.text() + " or a later " + series;
}

Version from_cudnn_number(int number) {
  const int major_unit = number >= 90000 ? 10000 : 1000;
  return {number / major_unit, number % major_unit / 100, number % 100};
}

}  // namespace gpuwhy
