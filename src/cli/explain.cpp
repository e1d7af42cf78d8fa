#include <cstdio>

#include "cli/commands.hpp"
#include "cli/repairing.hpp"
#include "formats/text.hpp"
#include "inventory/log_file.hpp"
#include "repair/offer.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "rules/explain_log.hpp"
#include "startup/log/log.hpp"
#include "startup/log/read_log.hpp"
#include "startup/replay.hpp"
#include "system/files.hpp"
#include "system/input.hpp"

namespace gpuwhy::cli {
namespace {

Reply list_codes(const Options& options, report::Terminal terminal) {
  return {options.json ? report::as_json(rules::all_rules()) : report::codes_as_text(terminal)};
}

std::vector<Unknown> gaps_in(const inventory::LogFile& file) {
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

Result<Reply> explain_log(const Options& options, const inventory::LogFile& file,
                          const Variables& variables, report::Terminal terminal) {
  const LogReading log = startup::read_log(file.passages);
  std::vector<rules::Ranking> faults =
      rules::rank_causes(log, options.name.empty() ? "-" : options.name);
  std::vector<Unknown> unknowns = gaps_in(file);
  const auto reply = [&](const World& world, const std::vector<Outcome>& outcomes,
                         repair::Bench* bench) {
    Diagnosis diagnosis = rules::conclude(log, faults, unknowns, options.ignored);
    if (bench != nullptr) {
      repair::offer_fixes(*bench, diagnosis.findings);
    } else {
      repair::write_messages(diagnosis.findings);
    }
    return reply_with({world, outcomes, diagnosis, false, true}, options, terminal,
                      bench != nullptr ? &bench->explorer() : nullptr);
  };
  if (options.request.python.empty() && options.replay_from.empty() && !options.recorded) {
    return reply(log.description.world, {log.description.outcome}, nullptr);
  }
  const auto inventory = open_inventory(options, variables);
  if (!inventory) {
    return failure(inventory.error());
  }
  Explorer explorer(*inventory->world, inventory->source.get());
  const auto outcomes = startup::predict_for_log(explorer, options.imports, log.packages);
  if (!outcomes) {
    return failure(outcomes.error());
  }
  for (const Unknown& unknown : rules::join_environment(faults, explorer.world(), *outcomes)) {
    // What a snapshot lacks may be just where the fault is.
    unknowns.push_back({unknown.what, explorer.gaps().empty()
                                          ? unknown.why
                                          : startup::not_recorded("", explorer).why});
  }
  repair::Bench bench = bench_for(*inventory, options);
  return reply(explorer.world(), *outcomes, &bench);
}

}  // namespace

Result<Reply> explain(const Options& options, const Variables& variables,
                      report::Terminal terminal) {
  if (const rules::Rule* rule = rules::find_rule(replaced(lowered(options.name), "_", "-"))) {
    return Reply{options.json ? report::as_json({&rule, 1}) : report::as_text(*rule, terminal)};
  }
  if (options.name.empty() && !system::input_is_redirected()) {
    return list_codes(options, terminal);
  }
  const std::string path = options.name.empty() ? "-" : options.name;
  if (path == "-" && system::input_is_terminal()) {
    std::fputs("Paste the log, then press Enter and Ctrl-D.\n", stderr);
  }
  const auto file = inventory::read_log(path, startup::log_anchors());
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
