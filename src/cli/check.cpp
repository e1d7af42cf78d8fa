#include "cli/commands.hpp"
#include "cli/repairing.hpp"
#include "model/world_json.hpp"
#include "startup/replay.hpp"
#include "startup/which.hpp"
#include "system/files.hpp"

namespace gpuwhy::cli {

Result<Reply> check(const Options& options, const Variables& variables, report::Terminal terminal) {
  const auto inventory = open_inventory(options, variables);
  if (!inventory) {
    return failure(inventory.error());
  }
  Explorer explorer(*inventory->world, inventory->source.get());
  const auto outcomes = startup::predict(explorer, options.imports);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  Reply reply = options.command == Options::Command::which
                    ? reply_with(startup::which(explorer, *outcomes, options.name),
                                 explorer.world(), options, terminal)
                    : reply_with({explorer.world(), *outcomes,
                                  diagnose(*inventory, *outcomes, options), options.all_loads},
                                 options, terminal);
  if (options.record_to.empty()) {
    return reply;
  }
  return system::write_file(options.record_to, serialise(explorer.world())).map([&] {
    return reply;
  });
}

}  // namespace gpuwhy::cli
