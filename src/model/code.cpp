#include "model/code.hpp"

#include <array>

#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy {
namespace {

#define RULE CODE
#define CODE(code, ...) Code::code,
constexpr std::array kCodes{
#include "model/codes.inc"
};
#undef CODE
#define CODE(code, spelling, ...) CodeTraits{.name = spelling, __VA_ARGS__},
constexpr std::array kTraits{
#include "model/codes.inc"
};
#undef CODE
#undef RULE

std::vector<CodeText> read_code_texts() {
  using namespace toml_nodes;
  const toml::table table = data_table("data/codes.toml");
  std::vector<CodeText> found;
  for (const CodeTraits& code : kTraits) {
    const Node entry = table[code.name];
    found.push_back({text(entry["title"]), text(entry["explanation"]), text(entry["guess"]),
                     text(entry["advice"])});
    for (const FixKind kind : {FixKind::launch, FixKind::code, FixKind::admin}) {
      found.back().kind = name_of(kind) == text(entry["kind"]) ? kind : found.back().kind;
    }
  }
  return found;
}

}  // namespace

std::span<const Code> all_codes() { return kCodes; }

std::optional<Code> code_named(std::string_view name) {
  const Code* code = find_where(kCodes, [&](Code each) { return traits_of(each).name == name; });
  return code != nullptr ? std::optional(*code) : std::nullopt;
}

const CodeTraits& traits_of(Code code) { return kTraits.at(static_cast<size_t>(code)); }

const CodeText& text_of(Code code) {
  static const std::vector<CodeText> texts = read_code_texts();
  return texts.at(static_cast<size_t>(code));
}

std::string_view name_of(FixKind kind) {
  return std::array{"launch", "packages", "code", "admin"}.at(static_cast<size_t>(kind));
}

}  // namespace gpuwhy
