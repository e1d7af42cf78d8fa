#include "packages/wheel_pythons.hpp"

#include "util/embedded.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace gpuwhy::wheel_pythons {
namespace {

struct Span {
  int minor = 0;
  PackageVersion first;
  PackageVersion last;

  [[nodiscard]] bool holds(const PackageVersion& version) const {
    return std::is_lteq(first.compare_public(version)) &&
           std::is_lteq(version.compare_public(last));
  }
};

std::vector<Span> spans_of(const std::string& name) {
  std::vector<Span> spans;
  for (const std::string& row : lines(embedded::file("data/wheel_pythons.tsv"))) {
    for (const std::string& cell : words(before(row, "\t") == name ? after(row, "\t") : "")) {
      const std::vector<std::string> parts = split(cell, ":");
      spans.push_back({Version::parse(parts[0])->part(0), *PackageVersion::parse(parts[1]),
                       *PackageVersion::parse(parts[2])});
    }
  }
  return spans;
}

}  // namespace

std::vector<int> minors_for(const Requirement& requirement) {
  const Specifiers& bounds = requirement.specifiers;
  std::vector<int> minors;
  for (const Span& span : spans_of(requirement.name)) {
    const auto lies_within = [&](const Specifier& each) {
      return span.holds(each.version) && admits(bounds, each.version);
    };
    if (admits(bounds, span.first) || admits(bounds, span.last) ||
        std::ranges::any_of(bounds, lies_within)) {
      add_once(minors, span.minor);
    }
  }
  return minors;
}

std::string nearest_for(const std::string& name, const PackageVersion& version, int minor) {
  std::string earlier;
  for (const Span& span : spans_of(name)) {
    if (span.minor == minor && std::is_lt(version.compare_public(span.first))) {
      return span.first.text;
    }
    earlier = span.minor == minor ? span.last.text : earlier;
  }
  return earlier;
}

}  // namespace gpuwhy::wheel_pythons
