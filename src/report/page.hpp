// Text for a terminal or a pipe. All that goes through here is made safe to print: a path or a
// package's name can hold escape sequences.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::report {

struct Terminal {
  std::optional<int> width;  // Absent for a pipe, where lines stay whole for grep.
  bool colour = false;
};

enum class Tone { plain, bold, error, warning, good };

// Control characters, direction overrides and bytes that are not UTF-8 become "\xNN".
std::string printable(std::string_view text);

// A newline or the like is written $'\x0a' to be seen, or left as it is, which every shell reads.
enum class Quoting { visible, portable };

// Each word is quoted where a shell would take it for anything but itself.
std::string for_shell(const std::vector<std::string>& command, Quoting quoting = Quoting::visible);

class Page {
 public:
  // As it was given, for the forms that lay it out themselves.
  struct Line {
    enum class Kind { plain, row, whole };
    std::string lead;
    std::string body;
    Kind kind = Kind::plain;
  };

  explicit Page(Terminal terminal) : terminal_(terminal) {}

  // `lead`, then `body`, wrapped to stand under its own start.
  void line(std::string_view lead, std::string_view body, Tone lead_tone = Tone::plain);
  // An indented label, in a column of its own.
  void row(std::string_view label, std::string_view body);
  // Widens that column for the rows that follow.
  void make_room_for(std::string_view label) {
    label_width_ = std::max(label_width_, label.size());
  }
  void paragraph(std::string_view body) { line("", body); }
  // Never wrapped, so that it can be copied.
  void whole_line(std::string_view text);
  // An empty line, unless there is one already.
  void gap();

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

 private:
  Terminal terminal_;
  size_t label_width_ = 8;
  std::string text_;
  std::vector<Line> lines_;
};

}  // namespace gpuwhy::report
