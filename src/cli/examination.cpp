#include "cli/examination.hpp"

#include "replay/replay.hpp"

namespace gpuwhy::cli {

Result<Examination> examine(Result<inventory::Inventory> inventory, const Options& options) {
  if (!inventory) {
    return failure(inventory.error());
  }
  Explorer explorer(*inventory->world, inventory->source.get());
  auto outcomes = replay::predict(explorer, options.imports);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  return Examination{std::move(*inventory), std::move(explorer), std::move(*outcomes)};
}

}  // namespace gpuwhy::cli
