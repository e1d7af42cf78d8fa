#include "cli/commands.hpp"
#include "model/world_json.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "rules/diagnose.hpp"
#include "startup/replay.hpp"
#include "startup/which.hpp"
#include "system/files.hpp"

namespace gpuwhy::cli {
namespace {

Reply which(const Options& options, Explorer& explorer, const std::vector<Outcome>& outcomes,
            report::Terminal terminal) {
  const WhichAnswer answer = startup::which(explorer, outcomes, options.name);
  const bool found = std::ranges::any_of(
      answer.contests, [](const Contest& each) { return each.winner.has_value(); });
  return {options.json ? report::as_json(answer, explorer.world())
                       : report::as_text(answer, explorer.world(), terminal),
          found ? kFine : kBroken};
}

}  // namespace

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
                    ? which(options, explorer, *outcomes, terminal)
                    : reply_with({explorer.world(), *outcomes,
                                  rules::diagnose(explorer.world(), *outcomes, options.ignored),
                                  options.all_loads},
                                 options, terminal);
  if (options.record_to.empty()) {
    return reply;
  }
  return system::write_file(options.record_to, serialise(explorer.world())).map([&] {
    return reply;
  });
}

}  // namespace gpuwhy::cli
