// One repair for all the findings: of the launch for `run`, or a permanent one for `fix`.
#pragma once

#include "repair/install_commands.hpp"
#include "repair/installed_simulator.hpp"
#include "repair/search.hpp"

namespace gpuwhy::repair {

struct Repair {
  Fix fix;  // Its commands are the installer's.
  std::optional<Hook> hook;
  std::optional<Project> project;
  std::vector<Finding> fixed;
  std::vector<Finding> left;
  std::vector<Unknown> unknowns;       // Where the search ran out of its budget.
  std::vector<RealImport> arriving{};  // These must work afterwards, in one process.
  TrialPointer trial;                  // Of the World with the repair made.

  [[nodiscard]] bool empty() const { return fixed.empty(); }
};

Repair launch_repair(InstalledSimulator& simulator, bool unsafe_too);
// With Reach::launch it is a hook alone.
Repair permanent_repair(InstalledSimulator& simulator, bool unsafe_too,
                        Reach reach = Reach::packages_too);

// Gives a fix the installer's own steps, with their commands.
Fix finished(InstalledSimulator& simulator, const Attempt& attempt);

// A finding that the simulator's own replay does not meet, as from a log, keeps its advice in
// words. Gives what the search left open.
std::vector<Unknown> offer_fixes(InstalledSimulator& simulator, std::vector<Finding>& findings);

// The hook whose replay, with the fix's packages, is as clean as the fix's own. It includes any
// that is in place already. Absent where there is none, as when LD_PRELOAD is at fault.
std::optional<Hook> hook_for(InstalledSimulator& simulator, const Attempt& attempt);

}  // namespace gpuwhy::repair
