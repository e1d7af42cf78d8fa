#include "formats/logs/phrase.hpp"

#include <array>
#include <cctype>

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kLongestAnchor = 24;
constexpr size_t kMostSpellings = 36;

struct Piece {
  std::string name;                  // Of a placeholder.
  std::vector<std::string> choices;  // Plain text is one choice.
};

Piece placeholder(std::string_view inside) {
  const size_t end = inside.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
  if (inside == "..." || end == std::string_view::npos) {
    return {std::string(inside), {}};
  }
  const bool named = end > 0 && inside[end] == '=';
  return {named ? std::string(inside.substr(0, end)) : "",
          split(inside.substr(named ? end + 1 : 0), "|")};
}

std::vector<Piece> pieces_of(std::string_view phrase) {
  std::vector<Piece> pieces;
  while (!phrase.empty()) {
    pieces.push_back({"", {std::string(before(phrase, "{"))}});
    phrase = after(phrase, "{");
    if (!phrase.empty()) {
      pieces.push_back(placeholder(before(phrase, "}")));
      phrase = after(phrase, "}");
    }
  }
  return pieces;
}

std::string literal(std::string_view text) {
  std::string expression;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (each == ' ') {
      expression += "\\s*";
    } else {
      expression += (std::ispunct(byte) != 0 ? "\\" : "") + std::string(1, each) + "\\n?";
    }
  }
  return expression;
}

std::string content_of(const std::string& name) {
  static const auto kinds = embedded::pairs("data/logs.toml", "placeholders");
  const auto* kind =
      find_where(kinds, [&](const auto& each) { return has(words(each.first), name); });
  // Any other is a version, which Python may print as a tuple.
  return kind != nullptr ? kind->second : R"(\(\d+(?:,\s*\d+)+\)|\d+(?:\.\d+)*)";
}

}  // namespace

std::string expression_of(std::string_view phrase) {
  std::string expression = "(?i)";
  for (const Piece& piece : pieces_of(phrase)) {
    std::vector<std::string> choices;
    std::ranges::transform(piece.choices, std::back_inserter(choices), literal);
    const bool kept = !has(std::array{"", "...", "number", "brace", "start"}, piece.name);
    expression += (kept ? "(?P<" + piece.name + ">" : "(?:") +
                  (choices.empty() ? content_of(piece.name) : join(choices, "|")) + ")\\n?";
  }
  return expression;
}

std::vector<std::string> anchors_of(std::string_view phrase) {
  // Every way to spell each run of pieces that has no open placeholder in it.
  std::vector<std::vector<std::string>> runs{{""}};
  for (const Piece& piece : pieces_of(phrase)) {
    std::vector<std::string> longer;
    for (const std::string& start : runs.back()) {
      for (const std::string& choice : piece.choices) {
        add_once(longer, (start + squeezed(choice)).substr(0, kLongestAnchor));
      }
    }
    if (longer.empty() || longer.size() > kMostSpellings) {
      runs.push_back({""});
    } else {
      runs.back() = longer;
    }
  }
  return *std::ranges::max_element(runs, {}, [](const std::vector<std::string>& run) {
    return std::ranges::min_element(run, {}, &std::string::size)->size();
  });
}

std::string squeezed(std::string_view text) {
  std::string rest = lowered(text);
  std::erase_if(rest,
                [](char each) { return each == '>' || static_cast<unsigned char>(each) <= ' '; });
  return rest;
}

}  // namespace gpuwhy
