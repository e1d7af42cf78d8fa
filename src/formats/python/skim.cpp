// Most of a package's text is function bodies that load nothing. These are passed over unread.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "formats/python/tokens.hpp"

namespace gpuwhy::python {
namespace {

// The words must cover the loaders and the finders of data/python.toml.
constexpr std::array<std::string_view, 9> kMarks{
    "import", "DLL", "ibrary", "dlopenf", "_dynamic_lib", "sys.path", "sitedir", R"(""")", "'''"};
constexpr size_t kLongestMark = 12;

using Lanes = char __attribute__((vector_size(16)));

Lanes lanes_at(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

// By three letters of each mark, at sixteen places at once.
template <size_t... Index>
std::array<uint64_t, 2> likely_marks(const char* bytes, std::index_sequence<Index...> /*all*/) {
  const auto hits =
      ((((lanes_at(bytes) == kMarks[Index][0]) & (lanes_at(bytes + 2) == kMarks[Index][2])) &
        (lanes_at(bytes + kMarks[Index].size() - 1) == kMarks[Index].back())) |
       ...);
  std::array<uint64_t, 2> halves{};
  std::memcpy(halves.data(), &hits, sizeof halves);
  return halves;
}

bool starts_with_mark(std::string_view text) {
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return text[0] == mark[0] && text.starts_with(mark); });
}

size_t next_mark(std::string_view text, size_t at) {
  for (; at + sizeof(Lanes) + kLongestMark <= text.size(); at += sizeof(Lanes)) {
    const auto halves = likely_marks(text.data() + at, std::make_index_sequence<kMarks.size()>());
    for (size_t half = 0; half < halves.size(); ++half) {
      for (uint64_t bits = halves[half] & 0x0101010101010101; bits != 0; bits &= bits - 1) {
        const size_t place = at + 8 * half + static_cast<size_t>(std::countr_zero(bits)) / 8;
        if (starts_with_mark(text.substr(place))) {
          return place;
        }
      }
    }
  }
  while (at < text.size() && !starts_with_mark(text.substr(at))) {
    ++at;
  }
  return at;
}

}  // namespace

bool has_telling_word(std::string_view text) { return next_mark(text, 0) < text.size(); }

// Goes to the newline that ends it. False where it has a telling word.
bool LineReader::skip_plain_line() {
  mark_ = mark_ > at_ ? mark_ : next_mark(source_, at_);
  if (const size_t end = std::min(source_.find('\n', at_), source_.size()); mark_ >= end) {
    at_ = end;
    return true;
  }
  while (at_ < source_.size() && peek() != '\n') {
    if (peek() == '"' || peek() == '\'') {
      read_string("", 0);
    } else if (peek() == '#') {
      at_ = std::min(source_.find('\n', at_), source_.size());
    } else if (starts_with_mark(source_.substr(at_))) {
      return false;
    } else {
      ++at_;
    }
  }
  return true;
}

// From the start of a line, to the first that is indented no deeper than `header`.
bool LineReader::skip_plain_lines(size_t header, bool starts_at_header) {
  const size_t start = at_;
  const int first_line = line_;
  for (bool is_continued = false; at_ < source_.size(); ++at_, ++line_) {
    const size_t line_start = at_;
    while (at_ - line_start <= header && peek() == ' ') {
      ++at_;
    }
    const char first = peek();
    const bool is_inside = at_ - line_start > header || first == '\n' || first == '\r' ||
                           first == '#' || first == ')' ||
                           (starts_at_header && line_start == start);
    if (!is_inside && !is_continued && first != '\t' && first != '\f') {
      at_ = line_start;
      return true;
    }
    if (!is_inside || !skip_plain_line()) {
      obstacle_ = std::exchange(at_, start);
      line_ = first_line;
      mark_ = 0;
      return false;
    }
    is_continued =
        source_[at_ - 1] == '\\' || (source_[at_ - 1] == '\r' && source_[at_ - 2] == '\\');
  }
  return true;
}

void LineReader::skip_rest_of_function(int indent) {
  if (at_ > obstacle_ && at_ < source_.size() && source_[at_ - 1] == '\n') {
    skip_plain_lines(static_cast<size_t>(indent), false);
  }
}

void LineReader::skip_plain_functions() {
  while (at_ > obstacle_ && at_ < source_.size() && source_[at_ - 1] == '\n') {
    size_t indent = 0;
    while (peek(indent) == ' ') {
      ++indent;
    }
    const std::string_view line = source_.substr(at_ + indent);
    if (line.starts_with('\n')) {
      at_ += indent + 1;
      ++line_;
    } else if ((!line.starts_with("def ") && !line.starts_with("async def ")) ||
               line.starts_with("def __getattr__") || !skip_plain_lines(indent, true)) {
      return;
    }
  }
}

}  // namespace gpuwhy::python
