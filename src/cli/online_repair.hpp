// Lets the search for a repair consult the real installer, and tells the user of each dry run.
#pragma once

#include "repair/repair.hpp"

namespace gpuwhy::cli {

struct ResolvedRepair {
  repair::Repair repair;
  std::string last_refusal;  // Why the installer turned a change down, if it did.
};

// Fails where the installer cannot be run at all.
Result<ResolvedRepair> repair_with_installer(repair::InstalledSimulator& simulator, bool unsafe_too,
                                             const Variables& variables);

}  // namespace gpuwhy::cli
