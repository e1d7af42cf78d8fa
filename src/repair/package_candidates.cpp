#include <fmt/format.h>

#include "model/code.hpp"
#include "repair/alternatives.hpp"
#include "repair/candidates.hpp"
#include "repair/conda_choice.hpp"
#include "repair/forecast.hpp"
#include "rules/advice.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

constexpr int kNewestPython = 15;

Target target_of(const Trial& trial) {
  Target target{platform_of(trial.world), {}};
  Driver& driver = target.machine.machine.assumed.emplace(
      trial.driver() != nullptr ? *trial.driver() : Driver());
  driver.init_status = 0;
  driver.gpus.resize(1);
  return target;
}

// That of the program's other frameworks first, so that they share one; then its own.
std::vector<int> cuda_majors(const Trial& trial, const std::string& framework) {
  std::vector<int> majors;
  for (const bool others : {true, false}) {
    for (const Outcome& outcome : trial.outcomes) {
      for (const FrameworkUse& use : outcome.frameworks) {
        if (use.cuda && (use.name != framework) == others) {
          add_once(majors, use.cuda->part(0));
        }
      }
    }
  }
  // CUDA 12 runs on the most drivers and GPUs that are in use.
  for (const int major : {12, 13, 11}) {
    add_once(majors, major);
  }
  const Driver* driver = trial.driver();
  std::erase_if(majors, [&](int each) {
    return each < 11 || (driver != nullptr && driver->cuda && driver->cuda->part(0) < each);
  });
  return majors;
}

// The wheel that a framework's module comes from has a longer name at times: cupy-cuda12x.
std::optional<Requirement> as_installed(const World& world, const std::string& name) {
  if (const Package* build = conda_framework(world, name)) {
    return Requirement{name, {}, parse_specifiers("==" + build->version).value_or(Specifiers())};
  }
  const Package* wheel = find_where(world.packages, [&](const Package& each) {
    const bool is_variant =
        each.name == name + "-cpu" || framework_in(each.name) == name || name == each.name + "-gpu";
    return (each.name == name || is_variant) && installed_wheel(world, each.name) == &each;
  });
  if (wheel == nullptr) {
    return std::nullopt;
  }
  const std::string chosen =
      name == "cupy" ? wheel->name : (name == "onnxruntime" ? "onnxruntime-gpu" : name);
  return Requirement{
      chosen,
      {},
      parse_specifiers("==" + std::string(before(wheel->version, "+"))).value_or(Specifiers())};
}

bool is_on_pypi(const Requirement& option) {
  // JAX's extras for the old, whole builds name a jaxlib from its makers' own index.
  return option.specifiers.front().version.local.empty() &&
         !join(option.extras, ",").ends_with("_pip");
}

Fix asking_for(const Requirement& option, const Fix& advice) {
  const std::string& idea = advice.in_brief();
  return {.summary = idea + (option.specifiers.empty() || contains(idea, option.text())
                                 ? ""
                                 : ", such as " + option.text()),
          .packages = {.install = {option.text()}}};
}

std::vector<Fix> other_conda_builds(const Trial& trial, const Package& present, const Fix& advice) {
  const auto up_to_it = CondaSpec::parse(present.name + "<=" + present.version);
  if (!up_to_it || !takes_conda_forge(trial.world)) {
    return {};
  }
  std::vector<Fix> tries;
  for (const std::string& pin : cuda_pins_near(present.name, {*up_to_it}, target_of(trial))) {
    tries.push_back({.summary = advice.in_brief() + ", such as conda-forge's " + pin,
                     .packages = {.conda = {pin}}});
  }
  return tries;
}

std::vector<Candidate> other_wheels(const Trial& trial, const Fix& advice, const Fix* origin,
                                    bool is_last_resort) {
  const auto now = as_installed(trial.world, advice.packages.replace);
  if (!now || catalogue::releases_of(now->name).empty()) {
    return {};
  }
  // The same release needs no change to the program, so it comes first even from another index.
  Candidate same_release{{}, origin, is_last_resort};
  Candidate from_pypi{{}, origin, is_last_resort};
  Candidate from_makers{{}, origin, true};
  const std::string framework = framework_in(now->name);
  if (framework.empty()) {
    from_pypi.tries.push_back(asking_for({now->name}, advice));
  }
  for (const int major : framework.empty() ? std::vector<int>() : cuda_majors(trial, framework)) {
    for (const Requirement& option : alternatives_to(*now, major, target_of(trial))) {
      const PackageVersion& version = option.specifiers.front().version;
      const bool is_same = !version.local.empty() && admits(now->specifiers, version);
      Candidate& elsewhere = is_same ? same_release : from_makers;
      std::vector<Fix>& tries = (is_on_pypi(option) ? from_pypi : elsewhere).tries;
      if (std::ranges::none_of(
              tries, [&](const Fix& each) { return has(each.packages.install, option.text()); })) {
        tries.push_back(asking_for(option, advice));
      }
    }
  }
  return {same_release, from_pypi, from_makers};
}

// conda's framework gives way to wheels only where none of conda's own builds will do.
void add_replacements(const Trial& trial, const Fix& advice, const Fix* origin, bool is_last_resort,
                      std::vector<Candidate>& candidates) {
  const Package* build = conda_framework(trial.world, advice.packages.replace);
  if (build != nullptr) {
    candidates.push_back({other_conda_builds(trial, *build, advice), origin, is_last_resort});
  }
  for (Candidate& candidate :
       other_wheels(trial, advice, origin, is_last_resort || build != nullptr)) {
    for (Fix& fix : candidate.tries) {
      if (build != nullptr) {
        fix.summary += " in place of conda's " + build->name;
        fix.packages.remove = {build->name};
      }
    }
    candidates.push_back(std::move(candidate));
  }
}

// From PyPI, and alone in a new environment.
std::optional<Requirement> newest_that_works(const std::string& name,
                                             const std::vector<int>& majors, const Target& target) {
  for (const int major : majors) {
    const std::vector<Requirement> newest_first = alternatives_to({name}, major, target);
    const Requirement* option = find_where(newest_first, is_on_pypi);
    if (option != nullptr && forecast(target, {{*option}}).diagnosis.verdict == Verdict::ok) {
      return *option;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Candidate> package_candidates(const Trial& trial, const Finding& finding) {
  std::vector<Candidate> candidates;
  bool replaces_framework = false;
  for (const Fix& fix : finding.fixes) {
    // conda's solver may find a build that the catalogue lacks, but nothing is known of that one.
    const bool is_a_guess = !fix.packages.replace.empty() && !fix.packages.conda.empty();
    const bool has_wishes = !fix.packages.empty() && !is_a_guess;
    if (has_wishes) {
      candidates.push_back({{fix}, &fix});
    }
    if (!fix.packages.replace.empty()) {
      const Fix advice = has_wishes
                             ? rules::another_build_of(fix.packages.replace,
                                                       "another release of " + fix.packages.replace)
                             : fix;
      add_replacements(trial, advice, &fix, has_wishes, candidates);
      replaces_framework = replaces_framework || fix.packages.replace == finding.framework;
    }
    if (is_a_guess) {
      candidates.push_back({{fix}, &fix, true});
    }
  }
  const bool is_by_choice = finding.code == Code::cpu_only_build && finding.fixes.empty();
  if (traits_of(finding.code).follows_from_packages && !replaces_framework && !is_by_choice &&
      !finding.explains_framework) {
    add_replacements(
        trial,
        rules::another_build_of(finding.framework, "another release of " + finding.framework),
        nullptr, true, candidates);
  }
  return candidates;
}

std::optional<Fix> advise_newer_python(const Trial& trial, const std::string& package) {
  const auto now = as_installed(trial.world, package);
  if (!now || framework_in(now->name).empty()) {
    return std::nullopt;
  }
  Target target = target_of(trial);
  const int own = target.platform.python.part(1);
  for (int minor = own; minor <= kNewestPython; ++minor) {
    target.platform.python = {3, minor};
    const auto option = newest_that_works(now->name, cuda_majors(trial, package), target);
    // Something else than the Python stands in the way.
    if (option && minor == own) {
      break;
    }
    if (option) {
      return Fix{.summary = fmt::format("only a newer Python helps: make an environment with "
                                        "Python 3.{} or later, and install \"{}\" there",
                                        minor, option->text()),
                 .needs_newer_python = true};
    }
  }
  return std::nullopt;
}

}  // namespace gpuwhy::repair
