#include "packages/changed_members.hpp"

#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::api_changes {
namespace {

struct MemberRow {
  std::string owner;
  std::string pin;

  [[nodiscard]] std::string package() const { return requirement_name(pin); }
  [[nodiscard]] std::string module() const { return replaced(package(), "-", "_"); }
  // Empty if the first release that was read had it.
  [[nodiscard]] std::string since() const { return std::string(before(after(pin, ">="), ",")); }
};

std::vector<MemberRow> rows_with(const std::string& member) {
  static const std::string table = embedded::unpacked("data/changed_members.tsv");
  std::vector<MemberRow> found;
  for (const std::string& row : lines(table)) {
    if (!contains(row, member)) {
      continue;
    }
    if (const auto cells = split(row, "\t"); has(words(cells[2]), member)) {
      found.push_back({cells[0], cells[1]});
    }
  }
  return found;
}

std::string base_class_of(const std::string& owner) {
  static const auto bases = embedded::pairs("data/api_changes.toml", "base_classes");
  const std::string name(before(owner, "."));
  const auto* base =
      find_where(bases, [&](const auto& each) { return name.ends_with(each.first); });
  return base != nullptr ? base->second : "";
}

// The package has given a base class something that a subclass from before then lacks or refuses.
std::string pin_for_subclass(const std::vector<MemberRow>& rows, const std::string& owner,
                             const std::string& caller) {
  const std::string_view method = after(owner, ".");
  const auto* row = find_where(rows, [&](const MemberRow& each) {
    const bool is_same_member =
        method.empty() ? each.owner == base_class_of(owner) : after(each.owner, ".") == method;
    return is_same_member && each.module() == caller && !each.since().empty();
  });
  return row != nullptr && method != "__init__()" ? row->package() + "<" + row->since() : "";
}

}  // namespace

std::string pin_for_member(const std::string& error, const std::string& caller,
                           const std::vector<std::string>& modules) {
  static const RE2 kKeyword(R"(([\w.]+\(\)) got an unexpected keyword argument '(\w+)')");
  static const RE2 kAttribute(R"(\b([A-Z]\w+)'? (?:object )?has no attribute '?(\w+))");
  static const RE2 kTellingName(R"(^(?:[A-Z]\w*[A-Z]|[a-z]\w+_\w+\())");
  // Training scripts make a flag of each of that class's keywords.
  static const RE2 kFlag(R"(not used by the HfArgumentParser: \['(?:--)?(\w+))");
  std::string owner = "TrainingArguments.__init__()";
  std::string member;
  if (!RE2::PartialMatch(error, kFlag, &member) &&
      !RE2::PartialMatch(error, kKeyword, &owner, &member) &&
      !RE2::PartialMatch(error, kAttribute, &owner, &member)) {
    return "";
  }
  const std::vector<MemberRow> rows = rows_with(member);
  const auto pin_of = [&](const std::string& name, bool is_telling) {
    const auto* row = find_where(rows, [&](const MemberRow& each) {
      return each.owner == name && (is_telling || has(modules, each.module()));
    });
    return row != nullptr ? row->pin : "";
  };
  const std::string base = base_class_of(owner);
  std::string pin = pin_of(owner, RE2::PartialMatch(owner, kTellingName));
  pin = pin.empty() ? pin_for_subclass(rows, owner, caller) : pin;
  if (pin.empty() && !base.empty()) {
    // from_pretrained hands the keywords that it does not know to the model.
    const std::string_view method = after(owner, ".");
    pin = pin_of(
        method == "__init__()" ? base + ".from_pretrained()"
                               : base + (method.empty() ? "" : ".") + std::string(method),
        contains(owner, "For") || contains(owner, "Tokenizer") || caller == "transformers_modules");
  }
  return pin;
}

}  // namespace gpuwhy::api_changes
