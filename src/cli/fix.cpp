#include <cstdio>

#include "cli/apply.hpp"
#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/guard.hpp"
#include "cli/install_plan.hpp"
#include "cli/online_repair.hpp"
#include "repair/repair.hpp"
#include "report/fix_text.hpp"
#include "report/text.hpp"
#include "rules/diagnose.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

using apply::Journal;
using ChangeState = report::Change::State;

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

// `state` is for where the guard has taken nothing back.
report::Change change_by(const Guard& guard, ChangeState state, const std::string& summary = "") {
  const apply::Undone& undone = guard.undone();
  return undone.summary.empty() || state == ChangeState::applied
             ? report::Change{state, summary, undone.set_aside}
             : report::Change{ChangeState::undone, undone.summary, undone.set_aside};
}

Result<Reply> undo(const Options& options, const Variables& variables) {
  std::string prefix = likely_prefix(options, variables);
  if (!Journal::exists_in(prefix)) {
    const auto inventory = inventory::examine_machine(options.request, variables);
    if (!inventory) {
      return failure(inventory.error());
    }
    prefix = inventory->world->python.prefix;
  }
  if (!Journal::exists_in(prefix)) {
    say("gpuwhy has made no change in " + prefix + " to undo");
    return reply_after({}, kCouldNotWork, options, variables);
  }
  Guard guard;
  return guard.undo(prefix).map([&] {
    if (guard.undone().summary.empty()) {
      say("there is no change to undo");
    }
    return reply_after(change_by(guard, ChangeState::none), kFine, options, variables);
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

Reply decline(Guard& guard, const std::string& summary, const Options& options,
              const Variables& variables) {
  const report::Change change = change_by(guard, ChangeState::declined, summary);
  guard.release();  // Or the report would take this process for another gpuwhy.
  say((change.state == ChangeState::declined ? "nothing was changed"
                                             : "the new repair was not made") +
      std::string(system::input_is_terminal() ? "" : ". --yes makes the change without asking"));
  return reply_after(change, kBroken, options, variables);
}

Result<Reply> make(const repair::Repair& repair, repair::InstalledSimulator& simulator,
                   Guard& guard, const Options& options, const Variables& variables,
                   report::Terminal terminal) {
  const World& world = simulator.world();
  std::fputs(shown(repair, world).c_str(), stderr);
  if (const std::string obstacle = obstacle_to(repair, world); !obstacle.empty()) {
    return failure(obstacle);
  }
  const std::string summary = report::summary_of(repair.fix);
  if (!user_agrees("Make this change?", options)) {
    return decline(guard, summary, options, variables);
  }
  return apply_repair(repair, simulator, guard.journal(), options, variables).and_then([&] {
    say("repaired. Programs that are running, such as a notebook's kernel, must be started again. "
        "`gpuwhy fix --undo` takes it back");
    return options.json
               ? json_after(change_by(guard, ChangeState::applied, summary), options, variables)
               : check(options, variables, terminal);
  });
}

// The search is first made offline, so that a repair without packages needs no installer.
Result<repair::Repair> choose_repair(repair::InstalledSimulator& simulator, const Options& options,
                                     const Variables& variables) {
  repair::Repair offline = repair::permanent_repair(simulator, options.unsafe_fixes);
  const bool will_be_made =
      options.apply && (offline.empty() || obstacle_to(offline, simulator.world()).empty());
  if (!(options.online || will_be_made) ||
      (offline.left.empty() && !offline.fix.changes_packages())) {
    return offline;
  }
  auto [repair, trouble] = repair_with_installer(simulator, options.unsafe_fixes, variables);
  if (options.apply && repair.empty() && !offline.empty() && !trouble.empty()) {
    return failure(trouble + ". The repair was not made");
  }
  return repair;
}

// Of a program that compiles while it runs, the one that needs the most.
const Build* build_lacking_tools(const std::vector<Outcome>& outcomes) {
  const Build* neediest = nullptr;
  for (const Outcome& outcome : outcomes) {
    for (const Build& build : outcome.builds) {
      if (outcome.only_if.empty() && !build.plan.variables && build.plan.obstacle.empty() &&
          !build.needs.is_by_setuptools &&
          (neediest == nullptr || build.needs.kind > neediest->needs.kind)) {
        neediest = &build;
      }
    }
  }
  return neediest;
}

}  // namespace

Result<Reply> fix(const Options& options, const Variables& variables, report::Terminal terminal) {
  const bool is_live = options.replay_from.empty() && !options.recorded;
  if (!is_live && (options.apply || options.undo)) {
    return failure("a recording cannot be changed");
  }
  if (!is_live && options.online) {
    return failure("--online needs the environment itself, and a recording has no installer");
  }
  if (options.undo) {
    return undo(options, variables);
  }
  Guard guard;
  auto examined = examine(
      options.apply ? open_guarded(guard, options, variables) : open_inventory(options, variables),
      options);
  if (!guard.declined().empty()) {
    return decline(guard, guard.declined(), options, variables);
  }
  if (const Build* build = examined && options.apply && !options.has_made_toolkit
                               ? build_lacking_tools(examined->outcomes)
                               : nullptr) {
    const auto is_made = provide_toolkit({examined->world(), examined->outcomes, *build,
                                          repair::wheel_installer(examined->explorer), variables},
                                         options, variables);
    if (!is_made) {
      return failure(is_made.error());
    }
    if (*is_made) {
      guard.release();
      Options again = options;
      again.has_made_toolkit = true;
      return fix(again, variables, terminal);
    }
  }
  const auto unfinished = is_live && !guard.holds()
                              ? unfinished_repair(examined ? examined->world().python.prefix
                                                           : likely_prefix(options, variables))
                              : std::nullopt;
  if (!examined) {
    return failure(examined.error() + (unfinished ? "; " + unfinished->why : ""));
  }
  auto& [inventory, explorer, outcomes] = *examined;
  const World& world = explorer.world();
  const report::Change change = change_by(guard, ChangeState::none);
  report::Report report{.world = world,
                        .outcomes = outcomes,
                        .diagnosis = rules::diagnose(world, outcomes, options.ignored),
                        .change = options.apply ? &change : nullptr};
  if (report.diagnosis.findings.empty()) {
    if (unfinished) {
      add_unknown(report.diagnosis, *unfinished);
    }
    return reply_with(report, options, terminal);
  }
  repair::InstalledSimulator simulator = simulator_for(inventory, options);
  auto chosen = choose_repair(simulator, options, variables);
  if (!chosen) {
    return failure(chosen.error());
  }
  repair::Repair& repair = *chosen;
  if (options.apply && !repair.empty()) {
    return make(repair, simulator, guard, options, variables, terminal);
  }
  if (unfinished) {
    repair.unknowns.push_back(*unfinished);
  }
  return reply_with_repair(repair, simulator, report, options, terminal);
}

}  // namespace gpuwhy::cli
