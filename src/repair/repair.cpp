#include "repair/repair.hpp"

#include <utility>

#include "repair/hook_builder.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

Fix with_commands(const World& world, Fix fix, const Installation& installation) {
  fix.commands = installation.commands;
  fix.summary += installation.note.empty() ? "" : " (" + installation.note + ")";
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    const std::string had = value_of(world.variables, name);
    const std::string value =
        fix.variables.contains(name) ? fix.variables.at(name).value_or("") : "";
    if (!value.empty() && (had.empty() || value.ends_with(":" + had))) {
      fix.put_first[name] = value.substr(0, value.size() - (had.empty() ? 0 : had.size() + 1));
    }
  }
  return fix;
}

bool can_be_permanent(Simulator& simulator, Cure& cure) {
  if (!cure.fix.variables.empty() && !std::exchange(cure.was_hook_sought, true)) {
    cure.hook = hook_for(simulator, cure);
  }
  return cure.fix.variables.empty() || cure.hook;
}

Repair repair_all(Simulator& simulator, Reach reach, bool unsafe_too, bool must_be_permanent) {
  Repair repair;
  const TrialPointer& first = simulator.as_it_is();
  const auto will_do = [&](Cure& cure) {
    return !cure.fix.takes_gpu_away && (is_safe(cure.fix) || unsafe_too) &&
           (!must_be_permanent || can_be_permanent(simulator, cure));
  };
  Cure so_far{{}, first};
  // Curing a root cause can make other changes needless.
  std::vector<Finding> in_order = first->diagnosis.findings;
  std::stable_partition(in_order.begin(), in_order.end(),
                        [](const Finding& each) { return each.explains_framework; });
  for (const Finding& original : in_order) {
    const Finding* finding = so_far.trial->finding_like(original);
    if (finding == nullptr || !first->is_known) {
      continue;
    }
    // A CPU build does not come to be on purpose because another framework has just got the GPU.
    finding = finding->code == Code::cpu_only_build ? &original : finding;
    Cures cures = find_cures(simulator, so_far, *finding, reach, will_do);
    if (const Cure* cure = find_where(cures.found, will_do)) {
      so_far = *cure;
    }
  }
  if (so_far.hook && !so_far.hook->empty()) {
    repair.hook = so_far.hook;
  }
  for (const Finding& finding : first->diagnosis.findings) {
    (so_far.trial->finding_like(finding) == nullptr ? repair.cured : repair.left)
        .push_back(finding);
  }
  const Installation installation = installation_for(simulator.explorer(), *so_far.trial);
  repair.fix = with_commands(simulator.world(), so_far.fix, installation);
  repair.trial = so_far.trial;
  repair.project = installation.project;
  return repair;
}

}  // namespace

Repair launch_repair(Simulator& simulator, bool unsafe_too) {
  return repair_all(simulator, Reach::launch, unsafe_too, false);
}

Repair permanent_repair(Simulator& simulator, bool unsafe_too, Reach reach) {
  return repair_all(simulator, reach, unsafe_too, true);
}

Fix finished(Simulator& simulator, const Cure& cure) {
  return with_commands(simulator.world(), cure.fix,
                       installation_for(simulator.explorer(), *cure.trial));
}

}  // namespace gpuwhy::repair
