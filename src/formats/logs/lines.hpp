// The lines of a log as the program printed them: without a launcher's prefix or the marks of a
// quotation, and joined again where a terminal cut them at its edge.
#pragma once

#include "formats/logs/filter.hpp"

namespace gpuwhy {

struct Quote {
  std::string text;
  int line = 0;
  int cell = 0;
};

class LogText {
 public:
  explicit LogText(const std::vector<Passage>& passages);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] size_t line_start(size_t at) const;
  // The lines that text()[begin, end) touches, on one line, shortened and without their prefix.
  [[nodiscard]] Quote quote(size_t begin, size_t end) const;
  // Tracebacks show the source round a failed line, and pytest the cases that passed, with messages
  // that were never printed.
  [[nodiscard]] bool is_source_code(size_t at) const;

 private:
  struct Line {
    size_t start = 0;
    int number = 0;
    int cell = 0;
  };

  std::string text_;
  std::vector<Line> lines_;
};

}  // namespace gpuwhy
