// One repair for all the findings: of the launch for `run`, or a lasting one for `fix`.
#pragma once

#include "repair/installer.hpp"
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

Repair launch_repair(Bench& bench, bool unsafe_too);
// With Reach::launch it is a hook alone.
Repair lasting_repair(Bench& bench, bool unsafe_too, Reach reach = Reach::packages_too);

// Gives a cure its commands, and tells which of its variables only gain entries.
Fix finished(Bench& bench, const Cure& cure);

}  // namespace gpuwhy::repair
