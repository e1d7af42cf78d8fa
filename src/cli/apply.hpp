// Makes a lasting repair, whole or not at all.
#pragma once

#include "apply/journal.hpp"
#include "cli/examination.hpp"

namespace gpuwhy::cli {

// Rolls back where a step fails, or where the check afterwards still finds what was to be cured.
Result<void> apply_repair(const repair::Repair& repair, const World& world, apply::Journal& journal,
                          const Options& options, const Variables& variables);

}  // namespace gpuwhy::cli
