// How most commands begin: a World, its start-ups, and the findings with their fixes.
#pragma once

#include "cli/options.hpp"
#include "model/outcome.hpp"
#include "repair/repair.hpp"
#include "report/page.hpp"
#include "report/report.hpp"

namespace gpuwhy::cli {

struct Examination {
  inventory::Inventory inventory;
  Explorer explorer;
  std::vector<Outcome> outcomes;

  [[nodiscard]] World& world() const { return *inventory.world; }
};

// Passes on the failure of `inventory`.
Result<Examination> examine(Result<inventory::Inventory> inventory, const Options& options);

repair::InstalledSimulator simulator_for(const inventory::Inventory& inventory,
                                         const Options& options);

// Gives them the fixes that the replay bears out.
Diagnosis with_fixes(Diagnosis diagnosis, const inventory::Inventory& inventory,
                     const Options& options);
// The rules' findings, with their fixes replayed.
Diagnosis diagnose(const inventory::Inventory& inventory, const std::vector<Outcome>& outcomes,
                   const Options& options);

// One line on standard error.
void say(const std::string& text);

}  // namespace gpuwhy::cli
