#include "rules/advice.hpp"

#include <fmt/format.h>

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

// The CUDA major that the framework was built for, or else the one that the library's name implies.
std::optional<int> cuda_major_of(const Unmet& unmet) {
  if (const FrameworkUse* framework = unmet.outcome.framework(unmet.need.framework);
      framework != nullptr && framework->cuda) {
    return framework->cuda->part(0);
  }
  std::vector<int> majors;
  const tables::Family* family = tables::family_of(unmet.subject());
  for (const auto& [major, suffix] : family->suffixes) {
    if (after(unmet.subject(), ".so.") == suffix) {
      majors.push_back(major);
    }
  }
  return majors.size() == 1 ? std::optional(majors.front()) : std::nullopt;
}

std::string bounds_of(const Unmet& unmet, const tables::Family& family) {
  if (unmet.need.range && unmet.subject() == unmet.need.name) {
    return unmet.need.range->specifier();
  }
  const auto major = Version::parse(after(unmet.subject(), ".so."));
  return family.key == "cudnn" && major ? VersionRange::compatible_with(major->first(1)).specifier()
                                        : "";
}

// The framework's own pin where it has one, since pip would otherwise undo the change.
std::string wheel_specifier(const Unmet& unmet, const tables::Family& family, int major) {
  const std::string wheel = family.wheel_for(major);
  for (const Package& package : unmet.world.packages) {
    const std::string* requirement = package.requirement_on(wheel);
    if (package.name == unmet.need.framework && requirement != nullptr &&
        contains(before(*requirement, ";"), "==")) {
      return join(words(before(*requirement, ";"), " ()"), "");
    }
  }
  return wheel + bounds_of(unmet, family);
}

// Another framework that holds a wheel of this name in place.
const Package* holder_of(const Unmet& unmet, const std::string& wheel) {
  return find_where(unmet.world.packages, [&](const Package& package) {
    const std::string* requirement = package.requirement_on(wheel);
    return !package.name.starts_with(unmet.need.framework) && requirement != nullptr &&
           !contains(*requirement, "extra");
  });
}

// The CUDA 11 and 12 wheels unpack into the same directories.
std::string rival_suffix(int major) { return major == 11 ? "-cu12" : "-cu11"; }

std::vector<std::string> rival_wheels(const Unmet& unmet, int major) {
  std::vector<std::string> names;
  for (const Package& package : unmet.world.packages) {
    if (major < 13 && package.name.starts_with("nvidia-") &&
        package.name.ends_with(rival_suffix(major)) && holder_of(unmet, package.name) == nullptr) {
      names.push_back(package.name);
    }
  }
  return names;
}

bool looks_in_wheels(const Unmet& unmet) {
  const Route& route = unmet.need.failure ? unmet.need.failure->lookup.route : Route();
  return !route || unmet.need.finds_wheels || std::ranges::any_of(*route, [](const Place& place) {
    return contains(place.directory, "/nvidia/");
  });
}

std::optional<std::string> preloads_without(const World& world, const std::string& name) {
  std::vector<std::string> entries = words(value_of(world.variables, "LD_PRELOAD"), ": ");
  std::erase_if(entries, [&](const std::string& each) { return base_name(each) == name; });
  return entries.empty() ? std::nullopt : std::optional(join(entries, ":"));
}

std::string wheel_advice(const Unmet& unmet, const std::vector<std::string>& wheels, int major) {
  std::string advice = "install " + listed(wheels);
  if (!rival_wheels(unmet, major).empty()) {
    advice = fmt::format(
        "uninstall every nvidia-*{} package; {}; and reinstall the other nvidia-*-cu{} packages "
        "with "
        "--force-reinstall, since the two sets share files",
        rival_suffix(major), advice, major);
  }
  return advice;
}

Fix installing(const Unmet& unmet, const std::vector<std::string>& packages, int major,
               bool use_conda) {
  Fix fix;
  fix.summary = fix.brief = use_conda ? "install " + listed(packages) + " from conda-forge"
                                      : wheel_advice(unmet, packages, major);
  if (!use_conda && !looks_in_wheels(unmet)) {
    fix.summary +=
        ". This build does not look in NVIDIA's wheels, so then add each one's "
        "site-packages/nvidia/*/lib to LD_LIBRARY_PATH";
  }
  (use_conda ? fix.packages.conda : fix.packages.install) = quoted_in(listed(packages));
  fix.packages.remove = rival_wheels(unmet, major);
  return fix;
}

}  // namespace

void advise_install(const Unmet& unmet, Finding& finding) {
  const tables::Family* first = tables::family_of(unmet.subject());
  const auto major = first != nullptr ? cuda_major_of(unmet) : std::nullopt;
  if (first != nullptr && !major && unmet.outcome.from_log && first->key == "cudnn") {
    finding.fixes.push_back(
        {Fix::Kind::packages, "install \"nvidia-cudnn-cu12" + bounds_of(unmet, *first) +
                                  "\", or the wheel of that name for the framework's CUDA"});
    return;
  }
  if (!major || *major < 11) {
    finding.fixes.push_back({Fix::Kind::packages, "install the package that provides " +
                                                      unmet.subject() +
                                                      ", or add its directory to LD_LIBRARY_PATH"});
    return;
  }
  const FrameworkUse* framework = unmet.outcome.framework(unmet.need.framework);
  const Release& present = unmet.need.got ? unmet.need.got->release : Release();
  const bool wheel_wins = present.owner() != nullptr && !present.owner()->conda;
  const bool use_conda = framework != nullptr && framework->from_conda && !wheel_wins &&
                         rival_wheels(unmet, *major).empty();
  std::vector<const Need*> needs{&unmet.need};
  needs.insert(needs.end(), unmet.also.begin(), unmet.also.end());
  std::vector<std::string> packages;
  for (const Need* need : needs) {
    const Unmet each{unmet.world, unmet.outcome, *need};
    const tables::Family* family = tables::family_of(each.subject());
    if (family == nullptr || family->conda.empty()) {
      continue;
    }
    const bool in_toolkit = *major < 12 && !family->keeps_suffix;
    const bool development = each.subject().ends_with(".so") && !family->keeps_suffix;
    const std::string conda =
        in_toolkit ? "cudatoolkit"
                   : family->conda.front() + (development ? "-dev" : "") + bounds_of(each, *family);
    add_once(packages, "\"" + (use_conda ? conda : wheel_specifier(each, *family, *major)) + "\"");
  }
  const Package* holder = use_conda ? nullptr : holder_of(unmet, first->wheel_for(*major));
  const auto held = holder != nullptr
                        ? lowest_admitted(*holder->requirement_on(first->wheel_for(*major)))
                        : std::nullopt;
  if (held && unmet.need.range && !unmet.need.range->admits(*held)) {
    finding.fixes.push_back(another_build_of(
        holder->name,
        fmt::format("{} holds {} at {}, so choose releases of {} and {} that accept one {}",
                    holder->label(), first->wheel_for(*major), held->text(), holder->name,
                    unmet.need.framework, first->title),
        ", or give each an environment of its own"));
  } else {
    finding.fixes.push_back(installing(unmet, packages, *major, use_conda));
  }
}

bool python_holds_jax_back(const World& world) {
  const auto last = tables::last_jax_for(world.python.version);
  return last && !tables::behaves("jax.on-pypi-with-cudnn-9", *last);
}

void advise_newer_jax(const World& world, const FrameworkUse* framework, Finding& finding) {
  if (framework == nullptr || framework->name != "jax") {
    return;
  }
  const auto last = tables::last_jax_for(world.python.version);
  if (python_holds_jax_back(world)) {
    finding.fixes.push_back(
        {.summary = fmt::format(
             "move to a newer JAX, which needs a newer Python: {} is the last for Python {}",
             last->text(), world.python.version.first(2).text()),
         .needs_newer_python = true});
  } else {
    finding.fixes.push_back(
        {.summary = "upgrade to \"jax[cuda12]>=0.4.31\", which installs the cuDNN 9 that it needs",
         .packages = {.install = {"jax[cuda12]>=0.4.31"}}});
  }
}

Fix another_build_of(const std::string& package, const std::string& idea, const std::string& rest) {
  return {.summary = idea + rest, .packages = {.replace = package}, .brief = idea};
}

bool advise_dropping_entry(const World& world, const Lookup& lookup, Finding& finding) {
  const bool preloaded = lookup.place.stage == FoundBy::preload;
  if (!preloaded && lookup.place.stage != FoundBy::library_path) {
    return false;
  }
  const std::string variable = preloaded ? "LD_PRELOAD" : "LD_LIBRARY_PATH";
  const std::string entry = preloaded ? lookup.name : lookup.place.directory;
  finding.fixes.push_back({Fix::Kind::launch,
                           "take " + entry + " out of " + variable,
                           Confidence::likely,
                           {{variable, preloaded ? preloads_without(world, entry)
                                                 : world.without_directory(variable, entry)}}});
  return true;
}

Fix put_first(const World& world, const std::string& variable, const std::string& directory) {
  const std::string rest = value_of(world.variables, variable);
  return {.kind = Fix::Kind::launch,
          .summary = "put " + directory + " first in " + variable,
          .variables = {{variable, directory + (rest.empty() ? "" : ":" + rest)}}};
}

std::vector<std::string> quoted_in(const std::string& advice) {
  std::vector<std::string> found;
  const std::vector<std::string> parts = split(advice, "\"");
  for (size_t index = 1; index < parts.size(); index += 2) {
    found.push_back(parts[index]);
  }
  return found;
}

Fix reinstall(const Release& release, const std::string& path) {
  if (release.owners.empty()) {
    return {Fix::Kind::packages, "replace or remove " + path};
  }
  const Owner& owner = release.owners.front();
  // Both installers link files from their cache, so the cached copy may be the damaged one.
  return {.summary = owner.conda ? "clean conda's package cache, then reinstall " + owner.label() +
                                       " with --force-reinstall"
                                 : "reinstall " + owner.label() +
                                       " with --force-reinstall --no-deps --no-cache-dir",
          .packages = {.reinstall = {owner.name}}};
}

}  // namespace gpuwhy::rules
