// Cuts a log of any size down to a few megabytes, in one pass: its start, its end, and the
// surroundings of each anchor between them. Escape sequences and NUL bytes are dropped on the way.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/logs/anchor_search.hpp"

namespace gpuwhy {

// A contiguous part of a log, or of one cell's outputs.
struct Passage {
  std::string text;
  int64_t first_line = 1;
  int cell = 0;
};

// A literal string that is part of an error pattern, and is quick to search for.
struct Anchor {
  std::string text;  // Squeezed, as in phrase.hpp.
  // It occurs in both harmless and fatal lines, so there is no limit on how often it is matched.
  bool unlimited = false;
};

// The start of the line that `at` is in, but no more than `reach` before it.
inline size_t line_start(std::string_view text, size_t at, size_t reach) {
  reach = std::min(at, reach);
  return at - reach + (text.substr(at - reach, reach).rfind('\n') + 1);
}

class LogFilter {
 public:
  explicit LogFilter(std::vector<Anchor> anchors) : anchors_(std::move(anchors)) {}

  void feed(std::string_view text);
  std::vector<Passage> finish();

 private:
  struct Seen {
    int64_t times = 0;
    std::map<uint64_t, int> shapes{};  // How often it was kept, for each shape of line.
  };

  void clean(bool to_the_end);
  void search_to(size_t end);
  bool is_worth_keeping(size_t anchor, size_t at);
  void keep(size_t begin, size_t end);
  void count_lines_to(size_t at);

  std::vector<Anchor> anchors_;
  std::optional<AnchorSearch> search_;  // Only a long log needs it.
  std::vector<Seen> seen_;
  std::string buffer_;
  // Offsets into the buffer.
  size_t cleaned_ = 0;
  size_t searched_ = 0;
  size_t counted_ = 0;  // All that was kept lies before it.
  bool kept_up_to_there_ = false;
  int64_t line_ = 1;
  size_t kept_bytes_ = 0;
  std::vector<Passage> passages_;
};

}  // namespace gpuwhy
