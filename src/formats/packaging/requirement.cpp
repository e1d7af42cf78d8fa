#include "formats/packaging/requirement.hpp"

#include <cctype>

#include "formats/packaging/metadata.hpp"
#include "util/embedded.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

bool is_name(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kNameLetters) == std::string_view::npos &&
         std::isalnum(text.front()) != 0 && std::isalnum(text.back()) != 0;
}

std::string_view take_while(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
  text = trimmed(text.substr(taken.size()));
  return taken;
}

// Reads and evaluates in one pass, so every part of a marker is checked.
class MarkerReader {
 public:
  MarkerReader(std::string_view text, const Variables& environment)
      : rest_(trimmed(text)), environment_(environment) {}

  std::optional<bool> read() {
    const bool holds = read_alternatives(0);
    return is_valid_ && rest_.empty() ? std::optional(holds) : std::nullopt;
  }

 private:
  bool take(std::string_view word) {
    const bool runs_on = std::isalpha(word.back()) != 0 && rest_.size() > word.size() &&
                         contains(kNameLetters, rest_.substr(word.size(), 1));
    const bool found = rest_.starts_with(word) && !runs_on;
    rest_ = found ? trimmed(rest_.substr(word.size())) : rest_;
    return found;
  }

  bool read_alternatives(int depth) {
    bool any = false;
    do {
      bool all = true;
      do {
        all = read_condition(depth) && all;
      } while (is_valid_ && take("and"));
      any = any || all;
    } while (is_valid_ && take("or"));
    return any;
  }

  bool read_condition(int depth) {
    if (depth < limits::kMarkerDepth && take("(")) {
      const bool holds = read_alternatives(depth + 1);
      is_valid_ = take(")") && is_valid_;
      return holds;
    }
    variable_.clear();
    const std::string left = read_value();
    std::string relation(take_while(rest_, "<>=!~"));
    const bool negated = relation.empty() && take("not");
    const bool is_within = relation.empty() && take("in");
    const std::string right = read_value();
    return is_within ? contains(right, left) != negated : compare(left, relation, right);
  }

  std::string read_value() {
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      const size_t end = rest_.find(rest_.front(), 1);
      is_valid_ = is_valid_ && end != std::string_view::npos;
      std::string value(rest_.substr(1, end - 1));
      rest_ = is_valid_ ? trimmed(rest_.substr(end + 1)) : "";
      return value;
    }
    static const auto variables = embedded::list("data/tools.toml", "marker_variables");
    variable_ = replaced(std::string(take_while(rest_, kNameLetters)), ".", "_");
    is_valid_ = is_valid_ && has(variables, variable_);
    return value_of(environment_, variable_ == "python_implementation"
                                      ? "platform_python_implementation"
                                      : variable_);
  }

  bool compare(const std::string& left, const std::string& relation, const std::string& right) {
    is_valid_ = is_valid_ && Specifier::parse(relation + "1.0");
    if (variable_ == "extra") {
      return (normal_package_name(left) == normal_package_name(right)) == (relation == "==");
    }
    const auto specifier = Specifier::parse(relation + right);
    if (const auto version = PackageVersion::parse(left); specifier && version) {
      return specifier->admits(*version);
    }
    return relation == "!=" ? left != right : left == right && relation.ends_with('=');
  }

  std::string_view rest_;
  const Variables& environment_;
  std::string variable_;
  bool is_valid_ = true;
};

}  // namespace

Result<Requirement> Requirement::parse(std::string_view text) {
  text = trimmed(text);
  const std::string_view name = take_while(text, kNameLetters);
  if (!is_name(name)) {
    return failure("it does not start with a package's name");
  }
  Requirement requirement{normal_package_name(name)};
  if (text.starts_with('[')) {
    const std::string_view inside = trimmed(before(text.substr(1), "]"));
    for (const std::string& extra :
         inside.empty() ? std::vector<std::string>() : split(inside, ",")) {
      requirement.extras.emplace_back(is_name(trimmed(extra)) ? trimmed(extra) : "");
    }
    if (!contains(text, "]") || has(requirement.extras, "")) {
      return failure("its extras are not a list of names in [ ]");
    }
    text = trimmed(after(text, "]"));
  }
  if (text.starts_with('@')) {
    text = trimmed(text.substr(1));
    requirement.url = text.substr(0, text.find_first_of(" \t"));
    text = trimmed(text.substr(requirement.url.size()));
    if (requirement.url.empty() || !(text.empty() || text.starts_with(';'))) {
      return failure("\"@\" must be followed by one address");
    }
  }
  std::string_view versions = trimmed(before(text, ";"));
  versions = versions.starts_with('(') && versions.ends_with(')')
                 ? versions.substr(1, versions.size() - 2)
                 : versions;
  const auto specifiers = parse_specifiers(versions);
  if (!specifiers) {
    return failure("\"" + std::string(versions) +
                   "\" is not a condition on the version, such as ==1.2 or >=1,<2");
  }
  requirement.specifiers = *specifiers;
  requirement.marker = trimmed(after(text, ";"));
  if (contains(text, ";") && !MarkerReader(requirement.marker, {}).read()) {
    return failure("what follows \";\" is not a marker such as python_version < \"3.11\"");
  }
  return requirement;
}

bool Requirement::is_exact() const { return std::ranges::any_of(specifiers, &Specifier::is_exact); }

std::string Requirement::text() const {
  std::vector<std::string> conditions;
  std::ranges::transform(specifiers, std::back_inserter(conditions), &Specifier::text);
  return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") + join(conditions, ",") +
         (url.empty() ? "" : " @ " + url);
}

Result<bool> marker_holds(std::string_view marker, const Variables& environment) {
  const auto holds = marker.empty() ? true : MarkerReader(marker, environment).read();
  return holds ? Result<bool>(*holds) : failure("\"" + std::string(marker) + "\" is not a marker");
}

}  // namespace gpuwhy
