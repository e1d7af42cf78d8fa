#include "plan/plan.hpp"

#include "plan/conda_plan.hpp"
#include "plan/pip_selection.hpp"
#include "plan/repin.hpp"
#include "rules/diagnose.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

std::vector<std::string> options_for(const std::vector<const Build*>& releases) {
  std::vector<std::string> options;
  for (const Build* release : releases) {
    add_once(options, release->index_option());
  }
  std::erase(options, "");
  return options;
}

std::vector<std::string> install_command(const std::vector<Wanted>& wanted,
                                         const std::vector<const Build*>& releases) {
  std::vector<std::string> command{"python", "-m", "pip", "install"};
  for (const Wanted& each : wanted) {
    Requirement requirement = each.requirement;
    const auto chosen = std::ranges::find(releases, requirement.name, &Build::name);
    if (chosen != releases.end() && !framework_in(requirement.name).empty()) {
      requirement.specifiers = {{"==", (*chosen)->version}};
    }
    if (chosen != releases.end() && !(each.only_constrains && each.requirement.is_exact())) {
      add_once(command, requirement.text());
    }
  }
  for (const std::string& option : options_for(releases)) {
    command.insert(command.end(),
                   {std::string(before(option, " ")), std::string(after(option, " "))});
  }
  return command;
}

struct Differences {
  Changes changes;
  std::vector<std::string> pins;  // Those worth naming.
  bool others_follow = false;
};

Differences differences_of(const Repin& repin, const Selection& selection,
                           const catalogue::Platform& platform) {
  Differences found;
  for (size_t index = 0; index < repin.wanted.size(); ++index) {
    const std::string text = repin.wanted[index].requirement.text();
    const Wanted* given = index < selection.wanted.size() ? &selection.wanted[index] : nullptr;
    const bool follows =
        given != nullptr && repin.wanted[index].only_constrains && !given->only_constrains;
    found.others_follow = found.others_follow || follows;
    if (given != nullptr && text == given->requirement.text()) {
      continue;
    }
    if (!follows) {
      found.pins.push_back(text);
    }
    if (given != nullptr && selection.places[index]) {
      found.changes.replaced[*selection.places[index]] = text;
    } else {
      found.changes.added.push_back(text);
    }
  }
  std::vector<const Build*> out_of_reach = repin.releases;
  std::erase_if(out_of_reach, [&](const Build* each) { return platform.reaches(*each); });
  found.changes.options = options_for(out_of_reach);
  return found;
}

Fix fix_of(const Repin& repin, const Differences& differences, const Manifest& manifest) {
  Fix fix;
  fix.summary = listed(differences.pins) + (repin.cuda ? ", on CUDA " + repin.cuda->text() : "");
  if (manifest.is_locked) {
    const auto options = options_for(repin.releases);
    fix.summary = "have the project ask for " + fix.summary +
                  (options.empty() ? "" : ", with " + listed(options)) + "; then lock again";
    return fix;
  }
  if (differences.others_follow) {
    fix.summary +=
        ". The pins of NVIDIA's wheels follow. Those of packages that plan does not know, such as "
        "sympy, may have to as well";
  }
  fix.commands = {install_command(repin.wanted, repin.releases)};
  return fix;
}

bool writes_over_conda(const std::vector<const Build*>& wheels, const Target& target) {
  return std::ranges::any_of(target.conda, [&](const Build* build) {
    return conda_framework_of(build->name) == build->name &&
           catalogue::build_named(wheels, catalogue::as_pip_sees(*build)->name) != nullptr;
  });
}

// The files are edited for the first.
std::vector<Fix> pip_repairs(const Target& target, const Manifest& manifest,
                             const Selection& selection, Plan& plan) {
  if (selection.wanted.empty()) {
    return {};
  }
  const auto in_file = std::ranges::find_if(selection.wanted, [](const Wanted& each) {
    return each.file && !each.only_constrains && !only_follows(each);
  });
  const size_t beside = selection
                            .places[in_file != selection.wanted.end()
                                        ? static_cast<size_t>(in_file - selection.wanted.begin())
                                        : 0]
                            .value_or(0);
  std::vector<Fix> fixes;
  for (const Repin& repin :
       find_repins(target, selection.wanted, plan.forecast, manifest.files.empty())) {
    if (writes_over_conda(repin.releases, target)) {
      continue;
    }
    const Differences differences = differences_of(repin, selection, target.platform);
    const auto edited = edit_manifest(manifest, differences.changes, beside);
    plan.repaired = fixes.empty() ? edited : plan.repaired;
    Fix& fix = fixes.emplace_back(fix_of(repin, differences, manifest));
    for (const EditedFile& file : edited.value_or(std::vector<EditedFile>())) {
      fix.diff += file.diff;
    }
  }
  return fixes;
}

// The repairs take the place of the advice in words, on the first finding that they cure.
void add_repairs(const Target& target, const Manifest& manifest, const Selection& selection,
                 const CondaPlan& conda, Plan& plan) {
  const bool all_need_gpu = manifest.files.empty();
  std::vector<Finding>& findings = plan.forecast.diagnosis.findings;
  Finding* first = find_where(
      findings, [&](const Finding& each) { return calls_for_repin(each, all_need_gpu); });
  if (first == nullptr) {
    if (all_need_gpu && !plan.forecast.outcomes.empty()) {
      plan.install = install_command(selection.wanted, plan.forecast.releases);
    }
    return;
  }
  plan.repaired = failure("no change of requirements was found that works on this target");
  // The part of the file that brings the frameworks is tried first.
  std::vector<Fix> fixes =
      conda.has_framework() ? std::vector<Fix>() : pip_repairs(target, manifest, selection, plan);
  if (const auto repair = fixes.empty() ? conda.repair(selection.wanted) : std::nullopt) {
    fixes = {repair->fix};
    plan.repaired = repair->edited;
  } else if (conda.has_framework()) {
    fixes = pip_repairs(target, manifest, selection, plan);
  }
  if (fixes.empty()) {
    first->evidence.push_back(
        {"note", "no other pins of the frameworks were found that avoid this"});
    return;
  }
  for (Finding& finding : findings) {
    if (calls_for_repin(finding, all_need_gpu)) {
      finding.fixes = &finding == first ? fixes : std::vector<Fix>();
    }
  }
}

}  // namespace

Result<Plan> make_plan(Target target, Manifest manifest, const std::vector<std::string>& ignored) {
  target.platform.indexes = manifest.indexes;
  target.platform.only_index = manifest.only_index;
  target.is_locked = manifest.is_locked;
  const CondaPlan conda(target, manifest);
  auto selection = select_all(manifest, target.platform);
  if (!selection) {
    return failure(selection.error());
  }
  Plan plan{target.platform, forecast(target, selection->wanted), {}, {}};
  Diagnosis& diagnosis = plan.forecast.diagnosis;
  std::erase_if(diagnosis.findings,
                [&](const Finding& each) { return rules::is_ignored(each, ignored); });
  conda.qualify(selection->wanted, plan.forecast);
  if (!conda.is_in_doubt()) {
    add_repairs(target, manifest, *selection, conda, plan);
  }
  selection->others.insert(selection->others.end(), conda.others().begin(), conda.others().end());
  admit_gaps(manifest, target, *selection, plan.forecast);
  std::ranges::copy(target.conda, std::back_inserter(plan.forecast.releases));
  diagnosis.unknowns.insert(diagnosis.unknowns.end(), selection->unknowns.begin(),
                            selection->unknowns.end());
  diagnosis.verdict = rules::verdict_of(diagnosis);
  return plan;
}

}  // namespace gpuwhy::repair
