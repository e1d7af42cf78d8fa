#include "logs/release_values.hpp"

#include <set>

#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "logs/remedies.hpp"
#include "packages/catalogue.hpp"
#include "packages/registry.hpp"
#include "packages/wheel_pythons.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

// Most packages that a project needs beside it have wheels for this one.
constexpr int kSafePython = 12;

std::string safest_python(const std::vector<int>& minors) {
  return "3." + std::to_string(std::ranges::min(
                    minors, {}, [](int minor) { return std::abs(minor - kSafePython); }));
}

std::string nearest_with_wheel(const Requirement& asked, const std::optional<Version>& python) {
  return python && !asked.specifiers.empty()
             ? wheel_pythons::nearest_for(asked.name, asked.specifiers.front().version,
                                          python->part(1))
             : "";
}

// Where the release has wheels for these Pythons, and the log's may not be among them.
void add_python_values(const std::vector<int>& minors, const std::optional<Version>& python,
                       const Requirement& asked, Variables& values) {
  values["oldest_python"] = "3." + std::to_string(std::ranges::min(minors));
  values["newest_python"] = "3." + std::to_string(std::ranges::max(minors));
  constexpr int kOldPython = 8;
  constexpr int kNewPython = 14;
  if (has(minors, kOldPython) && has(minors, kNewPython)) {
    values["for_any_python"] = "";
  }
  if (python && has(minors, python->part(1))) {
    return;
  }
  values["other_python"] = safest_python(minors);
  if (const std::string nearest = nearest_with_wheel(asked, python); !nearest.empty()) {
    values["nearest_release"] = nearest;
  }
}

// Where PyTorch has built the release for some CUDAs, and not for the one that was asked for.
void add_other_label(const std::string& release, const std::string& label, Variables& values) {
  static const auto uncatalogued = embedded::pairs("data/providers.toml", "uncatalogued_builds");
  const auto asked = parse_integer(after(label, "cu"));
  std::set<int64_t> built;
  for (const catalogue::Build& build : catalogue::releases_of(values.at("dist"))) {
    const auto cuda = parse_integer(after(build.version.text, "+cu"));
    const std::string_view plain = before(build.version.text, "+");
    if (!cuda || (plain != release && plain != release + ".0")) {
      continue;
    }
    if (cuda == asked || std::ranges::any_of(uncatalogued, [&](const auto& each) {
          return each.first == label && build.date < each.second;
        })) {
      return;
    }
    built.insert(*cuda);
  }
  if (!asked || built.empty()) {
    return;
  }
  // The same major serves the same drivers and toolkits, and an earlier minor asks less of them.
  const int64_t nearest = std::ranges::min(built, {}, [&](int64_t each) {
    return std::tuple(std::abs(each / 10 - *asked / 10), each > *asked, std::abs(each - *asked));
  });
  values["asked_release"] = release;
  values["asked_label"] = label;
  values["other_label"] = "cu" + std::to_string(nearest);
}

// What a version says of the index that has it.
void add_label_values(const Log& log, const std::string& version, Variables& values) {
  const registry::Entry* entry = registry::of_wheel(values.at("dist"));
  if (contains(version, ".dev20")) {
    values["is_nightly"] = "";
  }
  // Any other label is a commit, which `pip freeze` prints for a build from source.
  static const RE2 kLabelOfIndex(R"(cpu.*|cu(?:da)?\d.*|rocm.*|xpu|(?:pt|torch)\d.*)");
  static const RE2 kUnreleased(R"([\d.]+\.dev0)");
  static const RE2 kLabelOfPyg(R"(.*\+pt(\d)(\d+)(cu\d+|cpu))");
  if (std::string major, minor, cuda; RE2::FullMatch(version, kLabelOfPyg, &major, &minor, &cuda)) {
    values["pyg_page"] = "torch-" + major + "." + minor + ".0+" + cuda;
  } else if (RE2::FullMatch(version, kUnreleased) ||
             (contains(version, "+") &&
              !RE2::FullMatch(std::string(after(version, "+")), kLabelOfIndex))) {
    values["plain_release"] = Version::parse(version).value_or(Version()).text();
  } else if (entry != nullptr && contains(version, "+")) {
    const std::string leader = entry->companion_of.empty() ? entry->name : entry->companion_of;
    values["is_build_of_" + leader] = "";
    values["label"] = after(version, "+");
  }
  if (const Match* index = log.fact("sole_label"); index != nullptr || values.contains("label")) {
    add_other_label(std::string(before(version, "+")),
                    values.contains("label") ? values.at("label") : index->text("sole_label"),
                    values);
  }
}

// People ask pip for cv2, or for yaml.
void add_real_name(Variables& values) {
  static const auto renamed = embedded::pairs("data/providers.toml", "modules");
  for (const auto& [module, providers] : renamed) {
    const std::string provider = words(providers).front();
    if (lowered(module) == values.at("dist") && requirement_name(provider) != values.at("dist")) {
      values["real_name"] = provider;
    }
  }
}

// pip lists the releases that it passed over for their Python. It does not say whose they are, so
// only the one that was asked for by its number counts.
void add_stated_python(const Log& log, const Requirement& asked, Variables& values) {
  constexpr int kFirstMinor = 6;
  constexpr int kLastMinor = 20;
  for (const Match* each : log.all("python-bound")) {
    const auto release = PackageVersion::parse(each->text("release"));
    const auto bounds = parse_specifiers(each->text("bound"));
    if (!release || !bounds || !admits(asked.specifiers, *release) ||
        std::ranges::none_of(asked.specifiers, [&](const Specifier& bound) {
          return std::is_eq(release->compare_public(bound.version));
        })) {
      continue;
    }
    std::vector<int> minors;
    for (int minor = kFirstMinor; minor <= kLastMinor; ++minor) {
      // conda takes the last patch release.
      if (admits(*bounds, *PackageVersion::parse("3." + std::to_string(minor) + ".99"))) {
        minors.push_back(minor);
      }
    }
    if (!minors.empty()) {
      values["bound_python"] = safest_python(minors);
    }
  }
}

// By its own wheels, or by those of a package that it pins.
std::optional<Version> last_python_for(const Requirement& pin) {
  static const auto held = embedded::pairs("data/api_changes.toml", "last_pythons");
  for (const auto& [releases, python] : held) {
    const Requirement early = *Requirement::parse(releases);
    const auto is_early = [&](const Specifier& each) {
      return each.relation == "<" &&
             std::is_lteq(each.version.compare_public(early.specifiers.front().version));
    };
    if (early.name == pin.name && std::ranges::any_of(pin.specifiers, is_early)) {
      return Version::parse(python);
    }
  }
  const std::vector<int> minors = wheel_pythons::minors_for(pin);
  return minors.empty() ? std::nullopt : std::optional(Version{3, std::ranges::max(minors)});
}

}  // namespace

std::optional<Version> python_of(const Log& log) {
  const Match* tag = log.fact("wheel_minor");
  auto named =
      tag != nullptr ? Version::parse("3." + tag->text("wheel_minor")) : log.version("python");
  if (named) {
    return named;
  }
  if (log.fact("until_python_8") != nullptr) {
    return Version{3, 8};
  }
  return log.fact("since_python_12") != nullptr ? std::optional(Version{3, 12}) : std::nullopt;
}

void add_release_values(const Log& log, Variables& values) {
  const std::string version(after(values.at("spec"), "=="));
  std::vector<int> minors;
  for (const catalogue::Build& build : catalogue::releases_of(values.at("dist"))) {
    if (build.version.text != version && build.version.text != version + ".0") {
      continue;
    }
    if (!build.index.empty()) {
      values["index_option"] = build.index_option();
    }
    for (const std::string& tag : build.tags) {
      if (const auto minor = parse_integer(after(tag, "cp3"))) {
        minors.push_back(static_cast<int>(*minor));
      }
    }
  }
  const Requirement asked = Requirement::parse(values.at("spec")).value_or(Requirement());
  if (minors.empty()) {
    // A build with a local label is for the same Pythons as the plain release.
    minors = wheel_pythons::minors_for(
        Requirement::parse(before(values.at("spec"), "+")).value_or(Requirement()));
  }
  if (!minors.empty()) {
    add_python_values(minors, python_of(log), asked, values);
  } else if (!is_tied_to_framework(values.at("dist"))) {
    // A release that is later than the table's may well have wheels.
    const auto nearest = PackageVersion::parse(
        nearest_with_wheel(asked, python_of(log).value_or(Version{3, kSafePython})));
    if (nearest && std::is_gt(nearest->compare_public(asked.specifiers.front().version))) {
      values["release_with_wheel"] = nearest->text;
    }
  }
  const registry::Entry* entry = registry::of_wheel(values.at("dist"));
  if (entry != nullptr && entry->has_part(values.at("dist")) && minors.empty() &&
      (!version.empty() || contains(values.at("spec"), "<") || contains(values.at("spec"), "~="))) {
    values["is_lost_part_of_" + entry->name] = "";
  }
  add_label_values(log, version, values);
  add_stated_python(log, asked, values);
  add_real_name(values);
}

void add_offer_values(const Log& log, Variables& values) {
  const Match* offer = log.fact("offered");
  if (offer == nullptr) {
    return;
  }
  const std::string newest = offer->text("offered");
  const auto asked = Requirement::parse(value_of(values, "spec"));
  if (!asked || asked->specifiers.empty()) {
    values["offered"] = newest;
    return;
  }
  const PackageVersion& wanted = asked->specifiers.front().version;
  const auto series = [](const std::string& release) {
    return Version::parse(release).value_or(Version()).first(2);
  };
  const std::string offers = offer->text("earlier_offers") + newest + ",";
  std::string earlier;
  for (const std::string& each : words(offers, ", ")) {
    const auto release = PackageVersion::parse(each);
    if (release && release->pre && !wanted.pre && each != newest) {
      continue;
    }
    if (release && std::is_lt(release->compare_public(wanted))) {
      earlier = each;
    } else if (release && (each == newest || std::is_gt(release->compare_public(wanted)))) {
      values["offered"] = each;
      // A series keeps its Pythons, unless pip says that it passed releases over for theirs.
      if (series(earlier) == series(wanted.text) && !contains(wanted.text, "+") &&
          !values.contains("on_python_bound") && !contains(offers, wanted.text + ",")) {
        values["last_of_series"] = earlier;
      }
      return;
    }
  }
  values["last_offered"] = newest;
}

void add_last_python(const Log& log, Variables& values) {
  if (!contains(values.at("pin"), "<")) {
    return;
  }
  // For a log that names none: the oldest that people still commonly have.
  const Version python = python_of(log).value_or(Version{3, 10});
  const auto pin = Requirement::parse(values.at("pin"));
  if (const auto last = pin ? last_python_for(*pin) : std::nullopt;
      last && *last < python.first(2)) {
    values["last_python"] = last->text();
  }
}

}  // namespace gpuwhy::logs
