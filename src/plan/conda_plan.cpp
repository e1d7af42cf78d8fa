#include "plan/conda_plan.hpp"

#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

constexpr const char* kIsPartial = "the catalogue holds only some of conda-forge's builds";

void take_back_findings(const CondaSelection& selection, std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(selection.specs, [&](const CondaSpec& spec) {
      const registry::Entry* entry = registry::of_conda(spec.name);
      return entry != nullptr && !finding.framework.empty() &&
             (entry->name == finding.framework || entry->companion_of == finding.framework);
    });
  });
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
           registry::framework_in(seen->name) != nullptr ||
               !registry::of_conda(build->name)->companion_of.empty()});
    }
  }
}

// conda's core of a framework may call itself 0.4.25.dev20240626, which the catalogue does not
// hold.
void admit_mixed_parts(const Target& target, const std::vector<Wanted>& wanted,
                       Forecast& forecast) {
  for (const registry::Entry& entry : registry::entries()) {
    const Wanted* named = find_where(wanted, [&](const Wanted& each) {
      return registry::of_wheel(each.requirement.name) == &entry && !each.only_constrains;
    });
    const std::string& core = entry.conda.name;
    if (named != nullptr && entry.has_part(core) &&
        catalogue::build_named(target.conda, core) != nullptr) {
      std::erase_if(forecast.diagnosis.findings,
                    [&](const Finding& each) { return each.framework == entry.name; });
      forecast.diagnosis.unknowns.push_back(
          {"what " + named->requirement.text() + " does to conda's " + core + " (" + named->where +
               ")",
           "pip may keep it or replace it. Take " + entry.name + " and " + core +
               " both from conda, or both from pip",
           true});
    }
  }
}

}  // namespace

CondaPlan::CondaPlan(Target& target, Manifest& manifest)
    : target_(target), selection_(select_conda(manifest, target.platform)) {
  if (!selection_.specs.empty()) {
    choice_ = choose_conda(target, selection_.specs);
  }
  if (choice_.builds.empty() && !selection_.names_framework()) {
    selection_ = {};
    choice_ = {};
    leave_conda_unplanned(manifest, target.platform);
  }
  target.conda = choice_.builds;
  target.conda_is_in_doubt = is_in_doubt();
}

void CondaPlan::qualify(const std::vector<Wanted>& wanted,
                        const std::vector<std::string>& would_work, Forecast& forecast) const {
  std::vector<Unknown>& unknowns = forecast.diagnosis.unknowns;
  if (is_in_doubt()) {
    take_back_findings(selection_, forecast.diagnosis.findings);

    unknowns.push_back(
        {"which builds conda will choose",
         kIsPartial + ("; " + choice_.doubt) + ". " +
             (!would_work.empty() ? "This would work: " + listed(would_work) + ", from conda-forge"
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
  admit_mixed_parts(target_, wanted, forecast);
  unknowns.insert(unknowns.end(), selection_.unknowns.begin(), selection_.unknowns.end());
}

}  // namespace gpuwhy::repair
