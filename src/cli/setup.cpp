#include <cstdio>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/guard.hpp"
#include "cli/install_plan.hpp"
#include "cli/making.hpp"
#include "cli/plan_target.hpp"
#include "cli/proven_file.hpp"
#include "inventory/toolchain.hpp"
#include "logs/ranking.hpp"
#include "recipe/names.hpp"
#include "recipe/proposal.hpp"
#include "recipe/real_uses.hpp"
#include "report/recipe_text.hpp"
#include "rules/diagnose.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "system/scoped_directory.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

class Setup {
 public:
  Setup(OpenProject& project, PlanTarget& aimed, OpenUv& online, std::string place,
        const Options& options, const Variables& variables)
      : project_(project),
        aimed_(aimed),
        online_(online),
        place_(std::move(place)),
        options_(options),
        variables_(variables),
        proven_file_(project.recipe, aimed.target, options, online.uv.variables()),
        proven_(options.refresh ? std::nullopt : proven_file_.read(project.recipe)),
        solver_(
            [&online](const ResolverQuestion& question) { return online.uv.resolve(question); }) {}

  Result<Reply> run(report::Terminal terminal) {
    recipe::Summary summary = propose();
    if (!summary.draft) {
      return failure(summary.draft.error());
    }
    report::Page page({system::error_terminal_width()});
    report::write_recipe(page, summary);
    report::write_proposal(page, summary);
    std::fputs((page.text() + "\n").c_str(), stderr);
    if (!user_agrees("Download " + report::size_in_words(recipe::bytes_in(summary.draft->lock)) +
                         " into " + report::printable(place_) + "?",
                     options_)) {
      say(system::input_is_terminal() ? "nothing was made"
                                      : "nothing was made. --yes goes on without asking");
      return declined(summary);
    }
    return make(summary, terminal).map_error([](const std::string& error) {
      return say_all_but_last(
          error + "\nno environment was left, and the downloads are kept for the next run");
    });
  }

 private:
  recipe::Summary propose() {
    if (!proven_) {
      say("resolving the packages of " + project_.recipe.name);
      return summarise(project_, aimed_.target, &solver_, options_);
    }
    project_.recipe.date = proven_->recipe_date;
    project_.recipe.dated_by = proven_->dated_by;
    return {project_.recipe, aimed_.target.platform.python, proven_->draft, true, proven_->day};
  }

  void keep_as_proven(const recipe::Summary& summary,
                      const std::vector<ImportResult>& results) const {
    recipe::Proven proven{
        recipe::today(), summary.recipe.date, summary.recipe.dated_by, *summary.draft, {}};
    std::ranges::transform(results, std::back_inserter(proven.worked), &ImportResult::worked);
    proven_file_.write(proven_.value_or(proven));
  }

  [[nodiscard]] Reply declined(const recipe::Summary& summary) const {
    const report::Change change{report::Change::State::declined};
    const std::vector<Outcome> none;
    report::Report report{.world = aimed_.target.machine,
                          .outcomes = none,
                          .diagnosis = {},
                          .change = &change,
                          .recipe = &summary};
    add_unknown(report.diagnosis, {"whether the program starts", "no environment was made", true});
    return {options_.json ? reply_with(report, options_, {}).text : "", kBroken};
  }

  // For the other commands on the new environment.
  [[nodiscard]] Options options_for(const apply::NewEnvironment& environment) const {
    const recipe::Recipe& recipe = project_.recipe;
    Options own;
    own.request = options_.request;
    own.request.python = environment.python();
    own.request.program = recipe.script.empty() || base_name(recipe.script) == "__init__.py"
                              ? ""
                              : join_path(project_.directory, recipe.script);
    own.imports = own.request.program.empty() ? recipe::frameworks_imported(recipe)
                                              : std::vector<std::string>();
    own.ignored = options_.ignored;
    own.yes = true;
    if (const Driver& driver = *aimed_.target.machine.machine.assumed; options_.recorded) {
      own.request.gpu = driver.gpus.front().capability.value_or(Version()).text();
      own.request.driver = driver.version.value_or(Version()).text();
    }
    return own;
  }

  Result<recipe::Draft> proposal_as_of(const std::string& day, const std::vector<std::string>& more,
                                       const Version& python) {
    OpenProject later = project_;
    later.recipe.date = day;
    for (const std::string& name : more) {
      later.recipe.requirements.push_back({.requirement = {name}});
    }
    repair::Target target = aimed_.target;
    target.platform.python = python;
    Options keeping_python = options_;
    keeping_python.python_version = python.text();
    return summarise(later, target, &solver_, keeping_python).draft;
  }

  Result<Reply> make(recipe::Summary& summary, report::Terminal terminal) {
    const system::DeferredSignals interruptions;
    auto environment = apply::NewEnvironment::begin(place_, summary.draft->python.text());
    if (!environment) {
      return failure(environment.error());
    }
    apply::LoggedRunner runner(inventory::cache_directory(variables_), say);
    Options own = options_for(*environment);
    summary.environment = place_;
    summary.pins_file = place_ + "/gpuwhy-requirements.txt";
    Making making(project_, *summary.draft, solver_, online_.uv, *environment, runner, own,
                  online_.scratch.path());
    // Whatever goes wrong from here on, the next run starts anew.
    proven_file_.remove();
    const auto results = proven_ ? making.repeat(proven_->worked)
                                 : making.run([&](const auto& day, const auto& more) {
                                     return proposal_as_of(day, more, summary.draft->python);
                                   });
    const auto written = results.and_then([&](const auto& /*each*/) {
      return system::write_file(summary.pins_file, recipe::pins_of(summary));
    });
    if (!written) {
      return failure(written.error());
    }
    environment->finish();
    if (summary.draft->left_out.empty()) {
      runner.remove_log();
    }
    auto reply = report_on(summary, *results, own, terminal);
    if (reply && reply->status != kBroken && making.can_be_repeated()) {
      keep_as_proven(summary, *results);
    }
    return reply;
  }

  Result<Reply> report_on(recipe::Summary& summary, const std::vector<ImportResult>& results,
                          Options own, report::Terminal terminal) const {
    const system::ScopedChdir where_it_starts(project_.directory);
    Variables activated = variables_;
    activated["PATH"] = place_ + "/bin:" + value_of(variables_, "PATH");
    auto with_script = examine(open_inventory(own, activated), own);
    std::optional<Unknown> unread;
    if (!with_script) {
      unread = {"what " + summary.recipe.script + " loads", with_script.error(), true};
      own.request.program = "";
    }
    const auto examined =
        unread ? examine(open_inventory(own, activated), own) : std::move(with_script);
    if (!examined) {
      return failure(examined.error());
    }
    const report::Change change{report::Change::State::applied, "make " + place_};
    std::vector<ImportResult> run_now;
    for (size_t index = 0; index < results.size(); ++index) {
      if (!proven_ || !proven_->worked[index]) {
        run_now.push_back(results[index]);
      }
    }
    report::Report report{.world = examined->world(),
                          .outcomes = examined->outcomes,
                          .diagnosis = diagnose(examined->inventory, examined->outcomes, own),
                          .imports = run_now.empty() ? nullptr : &run_now,
                          .change = &change,
                          .recipe = &summary};
    recipe::judge_uses(
        summary.recipe, *summary.draft, results,
        [&](const std::string& printed) {
          return logs::errors_in(printed, report.world, report.outcomes);
        },
        report.diagnosis);
    std::erase_if(report.diagnosis.findings,
                  [&](const Finding& each) { return rules::is_ignored(each, own.ignored); });
    if (unread) {
      report.diagnosis.unknowns.push_back(*unread);
    }
    report.diagnosis.verdict = rules::verdict_of(report.diagnosis);
    summary.start =
        own.request.program.empty() ? CommandLine() : CommandLine{"python", summary.recipe.script};
    return reply_with(report, options_, terminal);
  }

  OpenProject& project_;
  PlanTarget& aimed_;
  OpenUv& online_;
  std::string place_;
  const Options& options_;
  const Variables& variables_;
  ProvenFile proven_file_;
  std::optional<recipe::Proven> proven_;
  recipe::Solver solver_;
};

}  // namespace

Result<Reply> setup(const Options& options, const Variables& variables, report::Terminal terminal) {
  auto aimed = aim(options, variables);
  auto project = aimed.and_then([&](const PlanTarget& each) {
    return open_project(options.inputs.empty() ? "." : options.inputs.front(), options,
                        each.target.platform.cpu, variables);
  });
  if (!project) {
    return failure(project.error());
  }
  const std::string place = options.environment.empty()
                                ? project->directory + "/.venv"
                                : system::absolute_path(options.environment);
  if (const std::string obstacle = apply::NewEnvironment::obstacle_at(place); !obstacle.empty()) {
    return failure(obstacle);
  }
  if (!aimed->knows_gpu() || aimed->is_for_other_cpu) {
    return failure(
        aimed->is_for_other_cpu
            ? "the snapshot is of a machine with another kind of CPU. Run setup on such a machine"
            : std::string(options.recorded ? "the snapshot shows no GPU" : "no GPU is in sight") +
                  ". Name the one to set up for, as in --gpu A100 --driver 550.54.15, or give a "
                  "node's snapshot with --from");
  }
  Variables making = variables;
  making[apply::kMakingVariable] = "1";
  return aimed
      ->choose_python(options, recipe::authors_python(project->recipe, aimed->target.platform.cpu))
      .and_then([&] { return open_uv(*aimed, true, options, making); })
      .and_then([&](OpenUv&& online) {
        return Setup(*project, *aimed, online, place, options, variables).run(terminal);
      });
}

}  // namespace gpuwhy::cli
