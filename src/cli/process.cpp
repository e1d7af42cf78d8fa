// `check --pid` and `which --pid`.
#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "observe/replay_seen.hpp"
#include "observe/running_process.hpp"
#include "replay/replay.hpp"
#include "replay/which.hpp"
#include "system/scoped_directory.hpp"

namespace gpuwhy::cli {
namespace {

// A script that asks about itself has most of its way before it, so what it may yet import is
// judged as `check` judges it. Until it loads a framework, that prediction is all there is.
void look_ahead(Explorer& explorer, Observation& observation, const Options& options,
                std::vector<Outcome>& outcomes) {
  auto predicted = replay::predict(explorer, options.imports);
  if (!predicted || predicted->back().frameworks.empty()) {
    return;
  }
  if (!observe::is_gpu_python(observation.processes.front())) {
    outcomes = std::move(*predicted);
    observation.judged.clear();
  } else if (predicted->front().met_uncertain_imports) {
    outcomes.push_back(std::move(predicted->at(1)));
  }
}

}  // namespace

Result<Reply> check_process(const Options& options, const Variables& variables,
                            report::Terminal terminal) {
  if (!options.request.program.empty()) {
    return failure("--pid examines the process's own program, so it takes no SCRIPT");
  }
  auto process = observe::read_running_process(options.request.pid);
  if (!process) {
    return failure(process.error());
  }
  if (options.for_python) {
    process->variables = variables;
  }
  const system::ScopedChdir there(process->working_directory);
  const auto inventory = observe::examine_process(*process, options.request, variables);
  if (!inventory) {
    return failure(inventory.error());
  }
  const World& world = *inventory->world;
  Explorer explorer(*inventory->world, inventory->source.get());
  Observation observation;
  observation.processes = {std::move(*process)};
  auto outcomes = observe::replay_and_compare(explorer, observation.processes.front(),
                                              {options.imports, options.all_loads}, observation);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  if (options.for_python && !observation.processes.front().has_gpu_open) {
    look_ahead(explorer, observation, options, *outcomes);
  }
  if (options.command == Options::Command::which) {
    return reply_with(replay::which(explorer, *outcomes, options.name), world, options, terminal);
  }
  return reply_with({.world = world,
                     .outcomes = *outcomes,
                     .diagnosis = diagnose(*inventory, *outcomes, options),
                     .all_loads = options.all_loads,
                     .observation = &observation},
                    options, terminal);
}

}  // namespace gpuwhy::cli
