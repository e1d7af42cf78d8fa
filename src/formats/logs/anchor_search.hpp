// Finds any of some hundreds of anchors with one look-up for each byte (Aho and Corasick, 1975),
// ignoring case and white space. One RE2 expression would outgrow its DFA cache.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

class AnchorSearch {
 public:
  // Each is squeezed, as in phrase.hpp.
  explicit AnchorSearch(const std::vector<std::string>& anchors);

  // Takes the text up to the end of the next anchor off `text`, and returns that anchor's index. It
  // goes on where the last call stopped, so an anchor may lie across two pieces of text.
  std::optional<size_t> next(std::string_view& text);

 private:
  static constexpr uint32_t kEndsAnchor = uint32_t{1} << 31;
  static constexpr uint8_t kBlank = 1;

  void add_fallbacks();

  std::array<uint8_t, 256> columns_{};  // Zero for a byte that no anchor has.
  uint32_t width_ = 2;
  std::vector<uint32_t> moves_;  // A row for each state. A move is to the start of a row.
  std::vector<size_t> anchor_of_state_;
  uint32_t row_ = 0;
};

}  // namespace gpuwhy
