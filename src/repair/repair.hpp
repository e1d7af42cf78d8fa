// One repair for all the findings: of the launch for `run`, or a lasting one for `fix`.
#pragma once

#include "repair/install_commands.hpp"
#include "repair/search.hpp"

namespace gpuwhy::repair {

struct Repair {
  Fix fix;  // Its commands are the installer's.
  std::optional<Hook> hook;
  std::optional<Project> project;
  std::vector<Finding> cured;
  std::vector<Finding> left;
  TrialPointer trial;  // Of the World with the repair made.

  [[nodiscard]] bool empty() const { return cured.empty(); }
};

Repair launch_repair(Simulator& simulator, bool unsafe_too);
// With Reach::launch it is a hook alone.
Repair permanent_repair(Simulator& simulator, bool unsafe_too, Reach reach = Reach::packages_too);

// Gives a cure its commands, and tells which of its variables only gain entries.
Fix finished(Simulator& simulator, const Cure& cure);

}  // namespace gpuwhy::repair
