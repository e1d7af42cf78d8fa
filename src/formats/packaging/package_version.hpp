// Versions of Python packages, and conditions on them: PEP 440.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

struct PackageVersion {
  int64_t epoch = 0;
  std::vector<int64_t> release;
  std::optional<std::pair<char, int64_t>> pre;  // 'a', 'b' or 'r'.
  std::optional<int64_t> post;
  std::optional<int64_t> dev;
  std::string local;  // In lower case, with dots between its parts.
  std::string text;   // As it was written.

  static std::optional<PackageVersion> parse(std::string_view text);

  [[nodiscard]] int64_t part(size_t index) const {
    return index < release.size() ? release[index] : 0;
  }
  // As if neither had a local label.
  [[nodiscard]] std::strong_ordering compare_public(const PackageVersion& other) const;
  std::strong_ordering operator<=>(const PackageVersion& other) const;
  bool operator==(const PackageVersion& other) const { return std::is_eq(*this <=> other); }
};

struct Specifier {
  std::string relation;  // "==", "<", "~=", ...
  PackageVersion version;
  bool wildcard = false;

  static std::optional<Specifier> parse(std::string_view text);

  // Pre-releases are admitted like any other.
  [[nodiscard]] bool admits(const PackageVersion& candidate) const;
  [[nodiscard]] bool is_exact() const { return relation.starts_with("==") && !wildcard; }
  [[nodiscard]] std::string text() const {
    return relation + version.text + (wildcard ? ".*" : "");
  }
};

using Specifiers = std::vector<Specifier>;
// ">=1, <2". An empty text admits all.
std::optional<Specifiers> parse_specifiers(std::string_view text);
bool admits(const Specifiers& specifiers, const PackageVersion& candidate);

}  // namespace gpuwhy
