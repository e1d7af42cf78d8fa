#include "report/page.hpp"

#include <array>

#include <fmt/format.h>
#include <utf8.h>

#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

constexpr size_t kDeepestIndent = 16;

// The length of the harmless character that `text` starts with, or zero.
size_t printable_length(std::string_view text) {
  text = text.substr(0, 4);
  auto end = text.begin();
  if (utf8::find_invalid(end, text.end()) == end) {
    return 0;
  }
  const char32_t point = utf8::unchecked::next(end);
  const bool is_control = point < 0x20 || (point >= 0x7F && point < 0xA0);
  const bool reorders =
      (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return is_control || reorders ? 0 : static_cast<size_t>(end - text.begin());
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    safe += length != 0 ? std::string(text.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string for_shell(const std::vector<std::string>& command, Quoting quoting) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  std::vector<std::string> quoted;
  for (const std::string& word : command) {
    const bool is_plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    if (quoting == Quoting::visible && printable(word) != word) {
      quoted.push_back("$'" + printable(replaced(replaced(word, "\\", "\\\\"), "'", "\\'")) + "'");
    } else {
      quoted.push_back(is_plain ? word : single_quoted(word));
    }
  }
  return join(quoted, " ");
}

void Page::line(std::string_view lead, std::string_view body, Tone lead_tone) {
  constexpr std::array kCodes{"", "1", "1;31", "1;33", "1;32"};
  lines_.push_back({std::string(lead), std::string(body)});
  const bool coloured = terminal_.colour && lead_tone != Tone::plain;
  text_ += coloured ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(lead_tone)),
                                  printable(lead))
                    : printable(lead);
  const bool is_column = lead.ends_with("  ");
  const size_t indent = is_column || lead.size() <= kDeepestIndent ? lead.size() : 2;
  size_t column = lead.size();
  bool first = true;
  // A word is never broken, so that a path can be copied whole.
  for (const std::string& word : split(printable(body), " ")) {
    if (!first && terminal_.width &&
        column + 1 + word.size() > static_cast<size_t>(*terminal_.width)) {
      text_.append("\n").append(indent, ' ');
      column = indent;
    } else if (!first) {
      text_ += ' ';
      ++column;
    }
    text_ += word;
    column += word.size();
    first = false;
  }
  text_ += '\n';
}

void Page::row(std::string_view label, std::string_view body) {
  line(fmt::format("  {:<{}} ", label, label_width_), body);
  lines_.back().kind = Line::Kind::row;
}

void Page::whole_line(std::string_view text) {
  text_ += printable(text) + "\n";
  lines_.push_back({"", std::string(text), Line::Kind::whole});
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) {
    text_ += '\n';
  }
}

}  // namespace gpuwhy::report
