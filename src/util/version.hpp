#pragma once

#include <compare>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// The dotted numbers that a version starts with. Missing parts count as zero.
class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> parts);
  // "0.4.25.dev2" and "0.4.25+cuda12" both give 0.4.25.
  static std::optional<Version> parse(std::string_view text);

  [[nodiscard]] int part(size_t index) const { return index < parts_.size() ? parts_[index] : 0; }
  [[nodiscard]] size_t size() const { return parts_.size(); }
  [[nodiscard]] Version first(size_t count) const;
  // As it was written: a driver's "535.183.01" keeps its zero.
  [[nodiscard]] const std::string& text() const { return text_; }

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<int> parts_;
  std::string text_;
};

// 12040 is 12.4.
inline Version from_cuda_number(int number) { return {number / 1000, number % 1000 / 10}; }
// 8907 is 8.9.7, and 91002 is 9.10.2.
Version from_cudnn_number(int number);

struct VersionRange {
  Version lowest;
  std::optional<Version> below{};

  // 8.8.1 gives >=8.8,<9.
  static VersionRange compatible_with(const Version& version);

  [[nodiscard]] bool admits(const Version& version) const;
  // ">=8.8,<9"
  [[nodiscard]] std::string specifier() const;
  // "8.8 or a later 8.x"
  [[nodiscard]] std::string in_words() const;
};

}  // namespace gpuwhy
