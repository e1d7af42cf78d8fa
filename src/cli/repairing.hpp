// What the commands that offer or make repairs have in common.
#pragma once

#include "cli/options.hpp"
#include "repair/repair.hpp"
#include "report/page.hpp"
#include "report/report.hpp"

namespace gpuwhy::cli {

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
