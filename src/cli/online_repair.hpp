// Lets the search for a repair consult the real installer, and tells the user of each dry run.
#pragma once

#include "repair/repair.hpp"

namespace gpuwhy::cli {

struct ResolvedRepair {
  repair::Repair repair;
  std::string trouble;  // Why the installer last turned a change down, or could not be run.
};

ResolvedRepair repair_with_installer(repair::InstalledSimulator& simulator, bool unsafe_too,
                                     const Variables& variables);

}  // namespace gpuwhy::cli
