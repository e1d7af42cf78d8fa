#include "formats/packaging/package_version.hpp"

#include <array>
#include <tuple>
#include <utility>

#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSeparators = ".-_";

std::optional<int64_t> take_number(std::string_view& text) {
  const size_t length = std::min(text.find_first_not_of(kDigits), text.size());
  const auto number = parse_integer(text.substr(0, length));
  text.remove_prefix(number ? length : 0);
  return number;
}

std::string_view without_separator(std::string_view text) {
  return text.substr(!text.empty() && contains(kSeparators, text.substr(0, 1)) ? 1 : 0);
}

// Such as ".rc1", "-post" or "dev_2". Returns the word's first letter and its number.
std::optional<std::pair<char, int64_t>> take_part(std::string_view& text,
                                                  std::initializer_list<std::string_view> words) {
  const std::string_view rest = without_separator(text);
  const auto* word =
      find_where(words, [&](std::string_view each) { return rest.starts_with(each); });
  if (word == nullptr) {
    return std::nullopt;
  }
  text = without_separator(rest.substr(word->size()));
  return std::pair(word->front(), take_number(text).value_or(0));
}

std::optional<int64_t> take_marked_number(std::string_view& text, char mark) {
  std::string_view rest = text.substr(text.starts_with(mark) ? 1 : text.size());
  const auto number = take_number(rest);
  text = number ? rest : text;
  return number;
}

// A number is later than any word.
std::vector<std::pair<int64_t, std::string>> local_key(const std::string& local) {
  std::vector<std::pair<int64_t, std::string>> key;
  for (const std::string& part : words(local, ".")) {
    const auto number = parse_integer(part);
    key.emplace_back(number.value_or(-1), number ? "" : part);
  }
  return key;
}

bool starts_alike(const PackageVersion& left, const PackageVersion& right, size_t parts) {
  for (size_t index = 0; index < parts; ++index) {
    if (left.part(index) != right.part(index)) {
      return false;
    }
  }
  return left.epoch == right.epoch;
}

// "<2" does not take 2.0rc1, and ">2" takes neither 2.post1 nor 2+local.
bool admits_strictly(const Specifier& specifier, const PackageVersion& candidate) {
  const PackageVersion& bound = specifier.version;
  if (specifier.relation == "<") {
    PackageVersion first = bound;
    first.dev = bound.pre || bound.dev ? bound.dev : 0;
    return candidate < first;
  }
  PackageVersion without_post = candidate;
  without_post.post = without_post.dev = std::nullopt;
  return std::is_gt(candidate.compare_public(bound)) &&
         (!candidate.post || bound.post || std::is_neq(without_post.compare_public(bound)));
}

}  // namespace

std::optional<PackageVersion> PackageVersion::parse(std::string_view text) {
  PackageVersion version;
  version.text = trimmed(text);
  const std::string lower = lowered(version.text);
  std::string_view rest =
      std::string_view(before(lower, "+")).substr(lower.starts_with('v') ? 1 : 0);
  auto number = take_number(rest);
  if (const auto after_epoch = number ? take_marked_number(rest, '!') : std::nullopt) {
    version.epoch = *std::exchange(number, after_epoch);
  }
  for (; number; number = take_marked_number(rest, '.')) {
    version.release.push_back(*number);
  }
  version.pre = take_part(rest, {"alpha", "a", "beta", "b", "preview", "pre", "c", "rc"});
  if (version.pre && version.pre->first > 'b') {
    version.pre->first = 'r';
  }
  version.post = take_marked_number(rest, '-');
  if (const auto post = version.post ? std::nullopt : take_part(rest, {"post", "rev", "r"})) {
    version.post = post->second;
  }
  if (const auto dev = take_part(rest, {"dev"})) {
    version.dev = dev->second;
  }
  const auto labels =
      contains(lower, "+") ? split(after(lower, "+"), kSeparators) : std::vector<std::string>();
  version.local = join(labels, ".");
  const bool is_label =
      !has(labels, "") &&
      version.local.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.") == std::string::npos;
  return rest.empty() && is_label && !version.release.empty() ? std::optional(version)
                                                              : std::nullopt;
}

std::strong_ordering PackageVersion::compare_public(const PackageVersion& other) const {
  std::strong_ordering order = epoch <=> other.epoch;
  for (size_t index = 0;
       std::is_eq(order) && index < std::max(release.size(), other.release.size()); ++index) {
    order = part(index) <=> other.part(index);
  }
  const auto key = [](const PackageVersion& each) {
    const char stage = each.dev && !each.post ? '0' : 'z';
    return std::tuple(each.pre.value_or(std::pair(stage, int64_t{0})), each.post.value_or(-1),
                      each.dev.value_or(INT64_MAX));
  };
  return std::is_eq(order) ? key(*this) <=> key(other) : order;
}

std::strong_ordering PackageVersion::operator<=>(const PackageVersion& other) const {
  const std::strong_ordering order = compare_public(other);
  return std::is_neq(order) || local == other.local ? order
                                                    : local_key(local) <=> local_key(other.local);
}

std::optional<Specifier> Specifier::parse(std::string_view text) {
  constexpr std::array<std::string_view, 8> kRelations{
      "===", "==", "!=", "~=", "<=", ">=", "<", ">"};
  text = trimmed(text);
  const auto* relation =
      find_where(kRelations, [&](std::string_view each) { return text.starts_with(each); });
  const bool wildcard = text.ends_with(".*");
  if (relation == nullptr || contains(text, " .*")) {
    return std::nullopt;
  }
  const auto version = PackageVersion::parse(
      text.substr(0, text.size() - (wildcard ? 2 : 0)).substr(relation->size()));
  const bool equates = relation->starts_with("==") || *relation == "!=";
  if (!version || (!equates && (wildcard || !version->local.empty())) ||
      (*relation == "~=" && version->release.size() < 2) ||
      (wildcard && (version->pre || version->post || version->dev || !version->local.empty()))) {
    return std::nullopt;
  }
  return Specifier{std::string(*relation), *version, wildcard};
}

bool Specifier::admits(const PackageVersion& candidate) const {
  if (relation.size() == 1) {
    return admits_strictly(*this, candidate);
  }
  if (relation.size() == 3) {
    return lowered(candidate.text) == lowered(version.text);
  }
  switch (relation.front()) {
    case '<': return std::is_lteq(candidate.compare_public(version));
    case '>': return std::is_gteq(candidate.compare_public(version));
    case '~':
      return std::is_gteq(candidate.compare_public(version)) &&
             starts_alike(candidate, version, version.release.size() - 1);
    default: break;
  }
  const bool equal = wildcard ? starts_alike(candidate, version, version.release.size())
                              : std::is_eq(candidate.compare_public(version)) &&
                                    (version.local.empty() || candidate == version);
  return equal == (relation.front() == '=');
}

std::optional<Specifiers> parse_specifiers(std::string_view text) {
  Specifiers specifiers;
  for (const std::string& each : split(text, ",")) {
    if (const auto specifier = Specifier::parse(each)) {
      specifiers.push_back(*specifier);
    } else if (!trimmed(each).empty()) {
      return std::nullopt;
    }
  }
  return specifiers;
}

bool admits(const Specifiers& specifiers, const PackageVersion& candidate) {
  return std::ranges::all_of(specifiers,
                             [&](const Specifier& each) { return each.admits(candidate); });
}

}  // namespace gpuwhy
