// Makes a lasting repair, whole or not at all.
#pragma once

#include "cli/repairing.hpp"
#include "inventory/journal.hpp"

namespace gpuwhy::cli {

// Rolls back where a step fails, or where the check afterwards still finds what was to be cured.
Result<void> apply(const repair::Repair& repair, const World& world, inventory::Journal& journal,
                   const Options& options, const Variables& variables);

}  // namespace gpuwhy::cli
