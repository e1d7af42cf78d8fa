#include <cstdio>

#include "cli/apply.hpp"
#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/online_repair.hpp"
#include "inventory/choose_python.hpp"
#include "repair/repair.hpp"
#include "report/text.hpp"
#include "rules/diagnose.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

using apply::Journal;

// Holds the environment from before it is examined until the end.
class Guard {
 public:
  Result<void> hold(const std::string& prefix) {
    if (journal_ && prefix == prefix_) {
      return {};
    }
    journal_.reset();
    auto locked = Journal::lock(
        prefix, [] { say("waiting for another gpuwhy that is changing this environment"); });
    if (!locked) {
      return failure(locked.error());
    }
    journal_.emplace(std::move(*locked));
    prefix_ = prefix;
    return journal_->recover().map([&](const std::string& summary) {
      has_recovered_ = !summary.empty();
      if (has_recovered_) {
        say("took back a repair that was cut short: " + summary);
      }
    });
  }

  // A change that was cut short may have left no Python to ask, so its path must do.
  Result<void> hold_if_changed(const Options& options, const Variables& variables) {
    const auto choice = inventory::choose_python(options.request.python, "", variables);
    const std::string given =
        options.request.python.empty() ? "/" : system::real_path(options.request.python);
    const std::string by_python = choice ? parent_of(parent_of(choice->path)) : given;
    return Journal::exists_in(by_python) && system::is_writable(by_python) ? hold(by_python)
                                                                           : Result<void>();
  }

  Journal& journal() { return *journal_; }
  [[nodiscard]] bool holds() const { return journal_.has_value(); }
  [[nodiscard]] bool has_recovered() const { return has_recovered_; }

 private:
  std::optional<Journal> journal_;
  std::string prefix_;
  bool has_recovered_ = false;
};

// Empty where there is none.
std::string obstacle_to(const repair::Repair& repair, const World& world) {
  const Interpreter& python = world.python;
  if (repair.project) {
    return "this repair belongs in the manifest of " + repair.project->directory +
           ", and gpuwhy edits nothing outside the environment. Run the commands above";
  }
  // A virtual environment can be made on top of conda's.
  const bool is_condas = repair.trial->packages.uses_conda() && python.base_prefix != python.prefix;
  if (const std::string place = is_condas ? python.base_prefix : repair::install_site(world);
      place != python.own_site() && !repair.fix.commands().empty()) {
    return "the packages are in " + place +
           ", and gpuwhy edits nothing outside the environment. Run the commands above";
  }
  if (is_inside(python.own_site(), python.prefix) && system::is_writable(python.prefix) &&
      system::is_writable(python.own_site())) {
    return "";
  }
  return python.prefix + " is read-only for this user. " +
         (repair.fix.commands().empty()
              ? "`gpuwhy run -- COMMAND` makes the same repair for one launch"
              : "Make the change in an environment of your own, or see what `gpuwhy run -- "
                "COMMAND` can do for one launch");
}

bool user_agrees() {
  std::fputs("Make this change? [y/N] ", stderr);
  std::string answer;
  static_cast<void>(system::read_chunks("-", [&](std::string_view piece) {
    answer += piece;
    return !contains(answer, "\n");
  }));
  const std::string word = lowered(trimmed(before(answer, "\n")));
  return word == "y" || word == "yes";
}

Result<Reply> undo(Guard& guard, const Options& options, const Variables& variables) {
  if (!guard.holds()) {
    const auto inventory = inventory::examine_machine(options.request, variables);
    if (!inventory || !Journal::exists_in(inventory->world->python.prefix)) {
      return failure(inventory ? "gpuwhy has made no change in " + inventory->world->python.prefix +
                                     " to undo"
                               : inventory.error());
    }
    if (auto held = guard.hold(inventory->world->python.prefix); !held) {
      return failure(held.error());
    }
  }
  // That was the last change, and the one before it was not meant.
  if (guard.has_recovered()) {
    return Reply();
  }
  return guard.journal().undo().map([](const std::string& summary) {
    say(summary.empty() ? "there is no change to undo" : "undone: " + summary);
    return Reply();
  });
}

std::string shown(const repair::Repair& repair, const World& world) {
  report::Page page({});
  report::write_repair(page, world, repair);
  page.gap();
  return page.text();
}

std::string last_words(const repair::Repair& repair, const World& world, const Options& options) {
  if (options.recorded) {
    return repair.empty()
               ? "The snapshot shows nothing that `gpuwhy fix --apply` can repair."
               : "On the machine of the snapshot, `gpuwhy fix --apply` makes this repair.";
  }
  if (repair.empty()) {
    return repair.unknowns.empty() ? "There is nothing here that `gpuwhy fix --apply` can repair."
                                   : "No repair was found.";
  }
  const std::string obstacle = obstacle_to(repair, world);
  return obstacle.empty() ? "Nothing was changed. Add --apply to make this repair; `gpuwhy fix "
                            "--undo` takes it back."
                          : "Nothing was changed: " + obstacle + ".";
}

// `report` has the rules' findings, without their fixes.
Reply reply_with_repair(const repair::Repair& repair, repair::InstalledSimulator& simulator,
                        report::Report report, const Options& options, report::Terminal terminal) {
  if (options.json) {
    repair::offer_fixes(simulator, report.diagnosis.findings);
  }
  std::ranges::copy(repair.unknowns, std::back_inserter(report.diagnosis.unknowns));
  report.repair = repair.empty() ? nullptr : &repair.fix;
  Reply reply = reply_with(report, options, terminal);
  if (!options.json) {
    report::Page page(terminal);
    report::write_repair(page, report.world, repair);
    page.gap();
    page.paragraph(last_words(repair, report.world, options));
    reply.text = page.text();
  }
  return reply;
}

Result<Reply> make(const repair::Repair& repair, const World& world, Guard& guard,
                   const Options& options, const Variables& variables) {
  if (const std::string obstacle = obstacle_to(repair, world); !obstacle.empty()) {
    return failure(obstacle);
  }
  if (!options.yes && !user_agrees()) {
    say(system::input_is_terminal() ? "nothing was changed"
                                    : "nothing was changed. --yes makes the change without asking");
    return Reply{"", kBroken};
  }
  return apply_repair(repair, world, guard.journal(), options, variables).map([] {
    say("repaired. Programs that are running, such as a notebook's kernel, must be started again. "
        "`gpuwhy fix --undo` takes it back");
    return Reply();
  });
}

// Where another gpuwhy held the environment, what was seen before the wait no longer counts.
Result<inventory::Inventory> open_guarded(Guard& guard, const Options& options,
                                          const Variables& variables) {
  auto inventory = open_inventory(options, variables);
  if (!inventory || !inventory->source || guard.holds()) {
    return inventory;
  }
  const std::string prefix = inventory->world->python.prefix;
  if (!system::is_writable(prefix) || (!options.apply && !Journal::exists_in(prefix))) {
    return inventory;
  }
  return guard.hold(prefix).and_then([&] { return open_inventory(options, variables); });
}

}  // namespace

Result<Reply> fix(const Options& options, const Variables& variables, report::Terminal terminal) {
  Guard guard;
  const bool is_live = options.replay_from.empty() && !options.recorded;
  if (!is_live && (options.apply || options.undo)) {
    return failure("a recording cannot be changed");
  }
  if (auto held = is_live ? guard.hold_if_changed(options, variables) : Result<void>(); !held) {
    return failure(held.error());
  }
  if (options.undo) {
    return undo(guard, options, variables);
  }
  auto examined = examine(open_guarded(guard, options, variables), options);
  if (!examined) {
    return failure(examined.error());
  }
  auto& [inventory, explorer, outcomes] = *examined;
  const World& world = explorer.world();
  const Diagnosis diagnosis = rules::diagnose(world, outcomes, options.ignored);
  if (diagnosis.findings.empty()) {
    return reply_with({world, outcomes, diagnosis}, options, terminal);
  }
  repair::InstalledSimulator simulator = simulator_for(inventory, options);
  const auto resolved =
      (options.apply || options.online) && is_live
          ? repair_with_installer(simulator, options.unsafe_fixes, variables)
          : ResolvedRepair{repair::permanent_repair(simulator, options.unsafe_fixes), ""};
  if (!resolved) {
    return failure(resolved.error());
  }
  const repair::Repair& repair = resolved->repair;
  if (options.apply && !repair.empty()) {
    std::fputs(shown(repair, world).c_str(), stderr);
    const auto made = make(repair, world, guard, options, variables);
    return made && made->status == kFine ? check(options, variables, terminal) : made;
  }
  return reply_with_repair(repair, simulator, {world, outcomes, diagnosis}, options, terminal);
}

}  // namespace gpuwhy::cli
