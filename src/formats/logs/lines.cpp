#include "formats/logs/lines.hpp"

#include <climits>
#include <list>
#include <set>

#include <re2/re2.h>

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kLookAround = 400;  // No line is looked at further than this from a match.
constexpr size_t kQuoteLead = 90;
constexpr size_t kQuoteLength = 240;

struct RawLine {
  std::string text;
  int number = 0;
  int cell = 0;
};

std::string one_of(std::string_view key) {
  return "(?:" + join(embedded::list("data/logs.toml", key), "|") + ")";
}

// Undoes the markup that web pages, JSON records, journald and rich's boxes add.
std::string plain(std::string line) {
  static const auto markup = [] {
    std::list<std::pair<std::string, RE2>> rules;
    for (const auto& [marker, pattern] : embedded::pairs("data/logs.toml", "markup")) {
      rules.emplace_back(std::piecewise_construct, std::tuple(marker),
                         std::tuple(pattern, RE2::Latin1));
    }
    return rules;
  }();
  static const auto spellings = embedded::pairs("data/logs.toml", "spellings");
  for (const auto& [marker, pattern] : markup) {
    if (contains(line, marker)) {
      RE2::GlobalReplace(&line, pattern, "\\1");
    }
  }
  if (line.find_first_of("\xC2\xE2&\\") != std::string::npos) {
    // In "envs\nerfstudio" the backslash is no escape.
    static const RE2 kWindowsPath(R"(\b[A-Za-z]:\\|-packages\\)", RE2::Latin1);
    const bool has_windows_path = contains(line, "\\") && RE2::PartialMatch(line, kWindowsPath);
    for (const auto& [spelled, meant] : spellings) {
      if (!has_windows_path || (spelled != "\\n" && spelled != "\\_")) {
        line = replaced(std::move(line), spelled, meant);
      }
    }
  }
  std::ranges::replace_if(
      line, [](char each) { return static_cast<unsigned char>(each) < ' '; }, ' ');
  return line;
}

// A carriage return starts a progress bar's line again, and keeps its number.
void add_lines(const Passage& passage, std::vector<RawLine>& lines) {
  const std::string_view text = passage.text;
  const bool returns_end_lines = !contains(text, "\n");
  int64_t number = passage.first_line;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    if (end > begin) {
      lines.push_back({plain(std::string(text.substr(begin, end - begin))),
                       static_cast<int>(std::min<int64_t>(number, INT_MAX)), passage.cell});
    }
    number += static_cast<int>(end < text.size() && (text[end] == '\n' || returns_end_lines));
    begin = end + 1;
  }
}

size_t columns(std::string_view line) {
  return static_cast<size_t>(std::ranges::count_if(
      line, [](char each) { return (static_cast<unsigned char>(each) & 0xC0U) != 0x80; }));
}

// A terminal's width shows as different lines that are all as long as the longest. Zero for none.
size_t wrapping_width(const std::vector<RawLine>& lines) {
  constexpr std::array<size_t, 6> kUsual{60, 72, 80, 100, 120, 132};
  size_t width = 0;
  std::set<std::string> longest;
  for (const RawLine& line : lines) {
    if (columns(line.text) > width) {
      width = columns(line.text);
      longest.clear();
    }
    if (columns(line.text) == width && longest.size() < 2) {
      std::string shape = line.text;
      std::erase_if(shape, [](char each) { return each >= '0' && each <= '9'; });
      longest.insert(shape);
    }
  }
  return width >= 30 && (longest.size() > 1 || has(kUsual, width)) ? width : 0;
}

std::string without_prefix(std::string line) {
  static const RE2 kPrefix("^" + one_of("prefixes") + "+", RE2::Latin1);
  static const RE2 kRecord(R"re(^\{"log": ?"(.*?) ?", ?"stream":.*)re", RE2::Latin1);
  if (line.starts_with("{\"log\":")) {
    RE2::Replace(&line, kRecord, "\\1");
  }
  RE2::Replace(&line, kPrefix, "");
  return line;
}

// A line as wide as the terminal may also just end there.
bool starts_anew(std::string_view line) {
  static const RE2 kStart(R"(^(?: *File "| {4}\w|Traceback |[A-Z]\w+Error: |error: |ERROR: |```))",
                          RE2::Latin1);
  return RE2::PartialMatch({line.data(), line.size()}, kStart);
}

size_t fences_in(std::string_view line) {
  size_t count = 0;
  for (size_t at = line.find("```"); at != std::string_view::npos; ++count) {
    at = line.find("```", line.find_first_not_of('`', at));
  }
  return count;
}

std::string without_stamp(std::string line) {
  static const RE2 kStamp("^" + one_of("stamps") + "+", RE2::Latin1);
  RE2::Replace(&line, kStamp, "");
  return line;
}

}  // namespace

LogText::LogText(const std::vector<Passage>& passages) {
  std::vector<RawLine> lines;
  for (const Passage& passage : passages) {
    add_lines(passage, lines);
  }
  const size_t width = wrapping_width(lines);
  bool in_fence = false;
  for (size_t index = 0; index < lines.size(); ++index) {
    const RawLine& line = lines[index];
    const std::string printed = without_prefix(line.text);
    const size_t fences = fences_in(printed);
    lines_.push_back(
        {text_.size(), line.number, line.cell, in_fence || fences > 0,
         line.text.substr(0, std::min(line.text.size() - printed.size(), kLookAround))});
    in_fence = in_fence != (fences % 2 == 1);
    const bool goes_on = width != 0 && columns(line.text) == width &&
                         (index + 1 == lines.size() || !starts_anew(lines[index + 1].text));
    text_.append(printed).append(goes_on ? "" : "\n");
  }
}

const LogText::Line& LogText::line_at(size_t at) const {
  return *std::prev(std::ranges::upper_bound(lines_, at, {}, &Line::start));
}

bool LogText::is_warning(size_t at) const {
  static const RE2 kWarning(one_of("warnings"), RE2::Latin1);
  const std::string lead = line_at(at).prefix + text_.substr(line_start(at), at - line_start(at));
  // Where the lines were joined, a traceback ends the warning before it.
  const size_t call = lead.rfind("File \"");
  return RE2::PartialMatch(call == std::string::npos ? lead : lead.substr(call), kWarning);
}

std::optional<int> LogText::rank(size_t at) const {
  static const RE2 kRank(R"((?:\[rank|\[default|^ *)(\d{1,6})\]?:)", RE2::Latin1);
  int number = 0;
  return RE2::PartialMatch(line_at(at).prefix, kRank, &number) ? std::optional(number)
                                                               : std::nullopt;
}

size_t LogText::line_start(size_t at) const { return gpuwhy::line_start(text_, at, kLookAround); }

Quote LogText::quote(size_t begin, size_t end) const {
  const std::string_view all = text_;
  const Line& line = line_at(begin);
  const std::string_view ahead = before(all.substr(end - 1, kLookAround), "\n");
  std::string lead =
      without_stamp(std::string(all.substr(line_start(begin), begin - line_start(begin))));
  if (lead.size() > kQuoteLead) {
    lead = "..." + lead.substr(std::min(lead.find(' ', lead.size() - kQuoteLead), lead.size()));
  }
  std::string text = lead + std::string(all.substr(begin, end - 1 - begin)) + std::string(ahead);
  text = join(words(text), " ");
  if (const size_t longest =
          std::max(kQuoteLength, lead.size() + std::min(end - begin, kLookAround));
      text.size() > longest) {
    text = text.substr(0, std::min(text.find(' ', longest), longest + kQuoteLead)) + " ...";
  }
  return {text, line.number, line.cell};
}

bool LogText::is_source_code(size_t at) const {
  static const RE2 kInsideString(one_of("source_code") +
                                     R"([fr]?(?:"[^"]*|'[^']*)$|^[\s>-]*\d+ +#|^ *# [a-z]+ [a-z])"
                                     R"(|^[\s>-]*\d* *except [\w., (]*$)",
                                 RE2::Latin1);
  return RE2::PartialMatch({text_.data() + line_start(at), at - line_start(at)}, kInsideString) ||
         contains(before(std::string_view(text_).substr(at, kLookAround), "\n"), "] PASSED");
}

}  // namespace gpuwhy
