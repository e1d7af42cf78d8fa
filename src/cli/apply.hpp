// Makes a permanent repair.
#pragma once

#include "apply/journal.hpp"
#include "cli/examination.hpp"

namespace gpuwhy::cli {

// Atomic: it rolls back where a step fails, or where the replay or the real imports afterwards find
// a fault.
Result<void> apply_repair(const repair::Repair& repair, repair::InstalledSimulator& before,
                          apply::Journal& journal, const Options& options,
                          const Variables& variables);

}  // namespace gpuwhy::cli
