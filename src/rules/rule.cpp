#include "rules/rule.hpp"

#include <array>

#include "formats/text.hpp"

namespace gpuwhy::rules {

std::span<const Rule* const> all_rules() {
  static const std::array rules{
#define RULE(name) &(name),
#include "rules/all_rules.inc"
#undef RULE
  };
  return rules;
}

const Rule* find_rule(std::string_view code) {
  const auto rules = all_rules();
  const auto* found = find_where(rules, [&](const Rule* rule) { return rule->code == code; });
  return found != nullptr ? *found : nullptr;
}

}  // namespace gpuwhy::rules
