#include <cstdio>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "logs/analysis.hpp"
#include "logs/log.hpp"
#include "logs/log_file.hpp"
#include "logs/ranking.hpp"
#include "repair/repair.hpp"
#include "replay/replay.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

Reply list_codes(const Options& options, report::Terminal terminal) {
  return {options.json ? report::as_json(all_codes()) : report::codes_as_text(terminal)};
}

std::vector<Unknown> gaps_in(const logs::LogFile& file) {
  if (file.is_empty) {
    return {{"what the program printed",
             "the log is empty. Errors go to standard error, which 2>&1 adds to it"}};
  }
  if (file.is_cut_short) {
    return {{"how the log ends",
             "its gzip data is cut short or damaged, so only what comes before that was read"}};
  }
  return {};
}

Result<Reply> explain_log(const Options& options, const logs::LogFile& file,
                          const Variables& variables, report::Terminal terminal) {
  const auto log = logs::analyse(file.passages);
  std::vector<logs::Ranking> faults =
      logs::rank_causes(log, options.name.empty() ? "-" : options.name);
  std::vector<Unknown> unknowns = gaps_in(file);
  const auto reply = [&](const World& world, const std::vector<Outcome>& outcomes,
                         repair::InstalledSimulator* simulator) {
    Diagnosis diagnosis = logs::conclude(log, faults, unknowns, options.ignored);
    if (simulator != nullptr) {
      std::ranges::move(repair::offer_fixes(*simulator, diagnosis.findings),
                        std::back_inserter(diagnosis.unknowns));
    }
    return reply_with({world, outcomes, diagnosis, false, true}, options, terminal,
                      simulator != nullptr ? &simulator->explorer() : nullptr);
  };
  if (options.request.python.empty() && options.replay_from.empty() && !options.recorded) {
    return reply(log.description.world, {log.description.outcome}, nullptr);
  }
  const auto inventory = open_inventory(options, variables);
  if (!inventory) {
    return failure(inventory.error());
  }
  Explorer explorer(*inventory->world, inventory->source.get());
  const auto outcomes = replay::predict_for_log(explorer, options.imports, log.packages);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  for (const Unknown& unknown : logs::join_environment(faults, explorer.world(), *outcomes)) {
    // What a snapshot lacks may be just where the fault is.
    unknowns.push_back({unknown.what, explorer.gaps().empty()
                                          ? unknown.why
                                          : replay::not_recorded("", explorer).why});
  }
  repair::InstalledSimulator simulator = simulator_for(*inventory, options);
  return reply(explorer.world(), *outcomes, &simulator);
}

}  // namespace

Result<Reply> explain(const Options& options, const Variables& variables,
                      report::Terminal terminal) {
  if (const auto code = code_named(replaced(lowered(options.name), "_", "-"))) {
    return Reply{options.json ? report::as_json({&*code, 1}) : report::as_text(*code, terminal)};
  }
  if (options.name.empty() && !system::input_is_redirected()) {
    return list_codes(options, terminal);
  }
  const std::string path = options.name.empty() ? "-" : options.name;
  if (path == "-" && system::input_is_terminal()) {
    std::fputs("Paste the log, then press Enter and Ctrl-D.\n", stderr);
  }
  const auto file = logs::read_log(path, logs::log_anchors());
  if (!file) {
    const bool may_be_code = path != "-" && path.find_first_of("./") == std::string::npos &&
                             system::file_kind(path) == FileKind::absent;
    return failure(
        may_be_code
            ? "\"" + path + "\" is not a code or a file. `gpuwhy explain` lists the codes"
            : "cannot read " + (path == "-" ? "standard input" : path) + ": " + file.error());
  }
  return options.name.empty() && file->is_empty ? list_codes(options, terminal)
                                                : explain_log(options, *file, variables, terminal);
}

}  // namespace gpuwhy::cli
