// How most commands begin: a World, and what its start-up comes to.
#pragma once

#include "cli/options.hpp"
#include "model/outcome.hpp"

namespace gpuwhy::cli {

struct Examination {
  inventory::Inventory inventory;
  Explorer explorer;
  std::vector<Outcome> outcomes;

  [[nodiscard]] World& world() const { return *inventory.world; }
};

// Passes on the failure of `inventory`.
Result<Examination> examine(Result<inventory::Inventory> inventory, const Options& options);

}  // namespace gpuwhy::cli
