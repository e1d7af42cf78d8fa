#include "plan/conda_plan.hpp"

#include "plan/conda_repin.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

constexpr const char* kIsPartial = "the catalogue holds only some of conda-forge's builds";

void take_back_findings(const CondaSelection& selection, std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(selection.specs, [&](const CondaSpec& spec) {
      return !finding.framework.empty() && contains(spec.name, finding.framework);
    });
  });
  for (Finding& finding : findings) {
    finding.severity = std::max(finding.severity, Severity::warning);
    finding.confidence = Confidence::possible;
  }
}

// conda runs pip with --upgrade, and mamba does not.
void admit_upgrades(const Target& target, const std::vector<Wanted>& wanted, Forecast& forecast) {
  for (const Build* build : target.conda) {
    const Build* seen = catalogue::as_pip_sees(*build);
    const Wanted* named = find_where(wanted, [&](const Wanted& each) {
      return seen != nullptr && each.requirement.name == seen->name && !each.only_constrains;
    });
    if (named == nullptr || catalogue::build_named(forecast.releases, seen->name) != nullptr) {
      continue;
    }
    const auto is_upgrade = [&](const Build& each) {
      return each.version > seen->version && admits(named->requirement.specifiers, each.version) &&
             target.platform.takes(each) && target.platform.reaches(each);
    };
    if (std::ranges::any_of(catalogue::releases_of(seen->name), is_upgrade)) {
      forecast.diagnosis.unknowns.push_back(
          {"whether pip will replace conda's " + build->label() + " (" + named->where + ")",
           "under conda it upgrades what it is asked for, and under mamba it does not",
           !framework_in(seen->name).empty() || seen->name.starts_with("torch")});
    }
  }
}

// conda's jaxlib may call itself 0.4.25.dev20240626, and the catalogue does not hold that.
void admit_mixed_jax(const Target& target, const std::vector<Wanted>& wanted, Forecast& forecast) {
  const auto is_jax = [](const Wanted& each) {
    return each.requirement.name.starts_with("jax") && !each.only_constrains;
  };
  const Wanted* named = find_where(wanted, is_jax);
  if (named != nullptr && catalogue::build_named(target.conda, "jaxlib") != nullptr) {
    std::erase_if(forecast.diagnosis.findings,
                  [](const Finding& each) { return each.framework == "jax"; });
    forecast.diagnosis.unknowns.push_back(
        {"what " + named->requirement.text() + " does to conda's jaxlib (" + named->where + ")",
         "pip may keep it or replace it. Take jax and jaxlib both from conda, or both from pip",
         true});
  }
}

}  // namespace

CondaPlan::CondaPlan(Target& target, Manifest& manifest)
    : target_(target), manifest_(manifest), selection_(select_conda(manifest, target.platform)) {
  if (!selection_.specs.empty()) {
    choice_ = choose_conda(target, selection_.specs);
  }
  if (choice_.builds.empty() && !has_framework()) {
    selection_ = {};
    choice_ = {};
    leave_conda_unplanned(manifest, target.platform);
  }
  target.conda = choice_.builds;
}

std::optional<CondaRepair> CondaPlan::repair(const std::vector<Wanted>& wanted) const {
  const auto specs = selection_.specs.empty() || selection_.is_exported
                         ? std::nullopt
                         : find_conda_repin(target_, selection_.specs, wanted);
  if (!specs) {
    return std::nullopt;
  }
  Changes changes;
  std::vector<std::string> steps;
  for (size_t index = 0; index < specs->size(); ++index) {
    const std::string& text = (*specs)[index].text;
    const bool was_given = index < selection_.specs.size();
    if (was_given && text == selection_.specs[index].text) {
      continue;
    }
    steps.push_back(text.empty() ? "no " + selection_.specs[index].name : text);
    if (was_given && selection_.places[index]) {
      changes.replaced[*selection_.places[index]] = text;
    } else {
      changes.added.push_back(text);
    }
  }
  if (steps.empty()) {
    return std::nullopt;
  }
  CondaRepair repair{{.summary = listed(steps) + ", from conda-forge"},
                     edit_conda_lines(manifest_, changes, *selection_.places.front())};
  for (const EditedFile& file : repair.edited.value_or(std::vector<EditedFile>())) {
    repair.fix.diff += file.diff;
  }
  return repair;
}

void CondaPlan::qualify(const std::vector<Wanted>& wanted, Forecast& forecast) const {
  std::vector<Unknown>& unknowns = forecast.diagnosis.unknowns;
  if (is_in_doubt()) {
    take_back_findings(selection_, forecast.diagnosis.findings);
    const auto known = repair(wanted);
    unknowns.push_back({"which builds conda will choose",
                        kIsPartial + ("; " + choice_.doubt) + ". " +
                            (known ? "This would work: " + known->fix.summary
                                   : "Run gpuwhy on the environment once it is made"),
                        true});
  } else if (!choice_.builds.empty()) {
    std::vector<std::string> taken;
    for (const Build* build : choice_.builds) {
      if (conda_framework_of(build->name) == build->name || build->name == "cudnn" ||
          build->name == "cuda-version" || build->name == "cudatoolkit") {
        taken.push_back(build->label() + (build->name.starts_with("cu") ? "" : " " + build->build));
      }
    }
    unknowns.push_back({"whether conda will choose just these builds",
                        kIsPartial + (taken.empty() ? "" : ", and gave " + listed(taken)) +
                            ". Where the environment is made without the target's driver, set "
                            "CONDA_OVERRIDE_CUDA"});
  }
  admit_upgrades(target_, wanted, forecast);
  admit_mixed_jax(target_, wanted, forecast);
  unknowns.insert(unknowns.end(), selection_.unknowns.begin(), selection_.unknowns.end());
}

}  // namespace gpuwhy::repair
