#include "cli/examination.hpp"

#include <cstdio>
#include "replay/replay.hpp"
#include "rules/diagnose.hpp"

namespace gpuwhy::cli {

Result<Examination> examine(Result<inventory::Inventory> inventory, const Options& options) {
  if (!inventory) {
    return failure(inventory.error());
  }
  Explorer explorer(*inventory->world, inventory->source.get());
  auto outcomes = replay::predict(explorer, options.imports);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  return Examination{std::move(*inventory), std::move(explorer), std::move(*outcomes)};
}

repair::InstalledSimulator simulator_for(const inventory::Inventory& inventory,
                                         const Options& options) {
  return {*inventory.world, inventory.source.get(), options.imports, options.ignored};
}

Diagnosis with_fixes(Diagnosis diagnosis, const inventory::Inventory& inventory,
                     const Options& options) {
  if (!diagnosis.findings.empty()) {
    repair::InstalledSimulator simulator = simulator_for(inventory, options);
    std::ranges::move(repair::offer_fixes(simulator, diagnosis.findings),
                      std::back_inserter(diagnosis.unknowns));
  }
  return diagnosis;
}

Diagnosis diagnose(const inventory::Inventory& inventory, const std::vector<Outcome>& outcomes,
                   const Options& options) {
  return with_fixes(rules::diagnose(*inventory.world, outcomes, options.ignored), inventory,
                    options);
}

void say(const std::string& text) {
  std::fprintf(stderr, "gpuwhy: %s\n", report::printable(text).c_str());
}

}  // namespace gpuwhy::cli
