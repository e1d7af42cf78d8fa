#include "formats/logs/anchor_search.hpp"

#include <cctype>
#include <queue>

#include "formats/logs/phrase.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kNone = SIZE_MAX;

}  // namespace

AnchorSearch::AnchorSearch(const std::vector<std::string>& anchors) {
  size_t letters = 1;
  for (size_t byte = 0; byte < columns_.size(); ++byte) {
    columns_.at(byte) = squeezed(std::string(1, static_cast<char>(byte))).empty() ? kBlank : 0;
  }
  for (const std::string& anchor : anchors) {
    letters += anchor.size();
    for (const char each : anchor) {
      if (const auto byte = static_cast<uint8_t>(each); columns_.at(byte) == 0) {
        columns_.at(byte) = columns_.at(static_cast<size_t>(std::toupper(byte))) =
            static_cast<uint8_t>(width_++);
      }
    }
  }
  moves_.reserve(letters * width_);
  moves_.resize(width_);
  anchor_of_state_.push_back(kNone);
  for (size_t index = 0; index < anchors.size(); ++index) {
    uint32_t row = 0;
    for (const char each : anchors[index]) {
      const size_t move = row + columns_.at(static_cast<uint8_t>(each));
      if (moves_[move] == 0) {
        moves_[move] = static_cast<uint32_t>(moves_.size());
        moves_.resize(moves_.size() + width_);
        anchor_of_state_.push_back(kNone);
      }
      row = moves_[move];
    }
    anchor_of_state_[row / width_] = index;
  }
  add_fallbacks();
}

// Where no anchor goes on with a byte, a state moves as the state of its longest proper suffix
// does.
void AnchorSearch::add_fallbacks() {
  std::queue<std::pair<uint32_t, uint32_t>> waiting;
  for (waiting.emplace(0, 0); !waiting.empty(); waiting.pop()) {
    const auto [row, suffix] = waiting.front();
    for (uint32_t column = kBlank + 1; column < width_; ++column) {
      uint32_t& move = moves_[row + column];
      const uint32_t fallback = row == 0 ? 0 : moves_[suffix + column];
      if (move == 0) {
        move = fallback;
        continue;
      }
      waiting.emplace(move, fallback & ~kEndsAnchor);
      size_t& anchor = anchor_of_state_[move / width_];
      anchor = anchor != kNone ? anchor : anchor_of_state_[(fallback & ~kEndsAnchor) / width_];
      move |= anchor != kNone ? kEndsAnchor : 0;
    }
    moves_[row + kBlank] = row;
  }
}

std::optional<size_t> AnchorSearch::next(std::string_view& text) {
  const uint32_t* const moves = moves_.data();
  uint32_t row = row_;
  for (size_t at = 0; at < text.size(); ++at) {
    row = (moves + columns_[static_cast<uint8_t>(text[at])])[row];
    if (row >= kEndsAnchor) {
      row_ = row - kEndsAnchor;
      text.remove_prefix(at + 1);
      return anchor_of_state_[row_ / width_];
    }
  }
  row_ = row;
  text = {};
  return std::nullopt;
}

}  // namespace gpuwhy
