// For an issue on GitHub. Users' text stands only in code spans and fences, where it can be neither
// markup, a link nor a mention.
#include <fmt/format.h>

#include "report/shareable.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

// GitHub takes 65,536 characters, and the user has something to say too.
constexpr size_t kLongest = 60000;

std::string fence_for(std::string_view text, size_t shortest) {
  size_t longest = 0;
  size_t run = 0;
  for (const char each : text) {
    run = each == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return std::string(std::max(shortest, longest + 1), '`');
}

std::string prose(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789,.;'\"()+-%";
  std::vector<std::string> parts = words(text, " ");
  for (std::string& word : parts) {
    const bool has_stop = word.size() > 1 && (word.ends_with(':') || word.ends_with(','));
    const std::string core = word.substr(0, word.size() - (has_stop ? 1 : 0));
    if (core.find_first_not_of(kPlain) != std::string::npos || contains(lowered(core), "www.")) {
      word = fmt::format("{0}{1}{2}{1}{0}{3}", fence_for(core, 1), contains(core, "`") ? " " : "",
                         core, word.substr(core.size()));
    }
  }
  return join(parts, " ");
}

std::string block(const std::vector<Page::Line>& lines) {
  constexpr size_t kLongestLine = 2000;
  std::string text;
  for (const Page::Line& line : lines) {
    const std::string whole = line.lead + line.body;
    text += whole.size() > kLongestLine ? printable(whole.substr(0, kLongestLine)) + "...\n"
                                        : whole + "\n";
  }
  return text.empty() ? "" : fmt::format("{0}text\n{1}{0}\n\n", fence_for(text, 3), text);
}

std::string folded(const Section& section) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", section.title,
                     block(section.lines));
}

Section of_rivals(const std::vector<Way>& ways) {
  Section section{"", "Copies that win and lose", {}};
  const auto add = [&](const char* label, const WhichCopy& each) {
    section.lines.push_back(
        {label, each.path + (each.about.empty() ? "" : "  (" + each.about + ")")});
    section.lines.push_back({"         ", each.reason});
  };
  for (const Way& way : ways) {
    if (way.losers.empty()) {
      continue;
    }
    section.lines.push_back({way.name, " for " + way.users});
    if (way.winner) {
      add("  wins   ", *way.winner);
    }
    for (const WhichCopy& loser : way.losers) {
      add("  loses  ", loser);
    }
  }
  return section;
}

}  // namespace

std::string as_markdown(const Posting& posting) {
  std::string text = "### gpuwhy says " +
                     prose(std::string(name_of(posting.verdict)) + ": " + posting.headline) +
                     "\n\n";
  bool is_cut = false;
  const auto add = [&](const std::string& part) {
    const bool fits = text.size() + part.size() <= kLongest;
    text += fits ? part : "";
    is_cut = is_cut || !fits;
  };
  for (const auto& [severity, finding] : posting.findings) {
    add("**" + prose(finding.label + ": " + finding.title) + "**\n\n" + block(finding.lines));
  }
  for (const Section& unknown : posting.unknowns) {
    add("**" + prose(unknown.label + ": " + unknown.title) + "**\n\n" + block(unknown.lines));
  }
  std::vector<Section> rest{posting.environment, of_rivals(posting.ways)};
  rest.insert(rest.end(), posting.details.begin(), posting.details.end());
  for (const Section& section : rest) {
    add(section.lines.empty() ? "" : folded(section));
  }
  return text + (is_cut ? "Some parts were left out, to fit an issue.\n\n" : "") +
         "<sub>gpuwhy " GPUWHY_VERSION ". USER, HOST and HIDDEN stand for private words.</sub>\n";
}

}  // namespace gpuwhy::report
