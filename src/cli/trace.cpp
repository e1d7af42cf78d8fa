#include <cerrno>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/trace_diagnosis.hpp"
#include "inventory/launch.hpp"
#include "inventory/versions.hpp"
#include "logs/analysis.hpp"
#include "logs/log.hpp"
#include "observe/replay_seen.hpp"
#include "observe/running_process.hpp"
#include "system/audit.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "system/traced_command.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

using End = system::ChildResult::End;

class Trace {
 public:
  Trace(const Options& options, const Variables& variables)
      : options_(options), variables_(variables) {}

  Result<system::ChildResult> run() {
    const system::Audit audit(variables_);
    const auto traced = audit.added_to(variables_);
    if (!traced) {
      return failure(traced.error());
    }
    // Before the program starts, so that the driver's slow answer comes while it runs.
    early_ = inventory::examine_launch(options_.command_line, options_.request, variables_);
    if (!early_ &&
        !(options_.request.python + options_.request.gpu + options_.request.driver).empty()) {
      return failure(early_.error());
    }
    end_ = system::run_traced(options_.command_line, *traced,
                              [&](std::string_view text) { overhear(text); });
    (end_.result.end == End::exited ? seen_.status : seen_.signal) = end_.result.status;
    seen_.end_in_words = end_.result.describe_end("was ended by a signal");
    auto processes = audit.is_disk_full()
                         ? failure("the disk of " + parent_of(parent_of(audit.records_file())) +
                                   " is full; set TMPDIR to another")
                         : observe::read_trace(audit.records_file());
    if (!processes) {
      unknowns_.push_back(
          {"what the command loaded", "the records are lost: " + processes.error(), true});
    }
    seen_.processes = std::move(processes).value_or(std::vector<SeenProcess>());
    return end_.result;
  }

  std::string report(report::Terminal terminal) {
    count_compilers();
    for (SeenProcess* process : observe::worth_judging(seen_.processes)) {
      if (const auto judged = judge(*process); !judged) {
        unknowns_.push_back(
            {"how process " + std::to_string(process->id) + " was to start", judged.error(), true});
      }
    }
    share_releases();
    const auto log = filter_ ? logs::analyse(filter_->finish()) : logs::LogAnalysis();
    const World nothing;
    const std::vector<Outcome> none;
    const Diagnosis diagnosis =
        diagnose_run({seen_, judged_, log, end_.errors_were_read, unknowns_}, options_.ignored);
    return reply_with(
               {.world = judged_.empty() ? nothing : *judged_.front().inventory.world,
                .outcomes = judged_.empty() ? none : judged_.front().outcomes,
                .diagnosis = judged_.empty()
                                 ? diagnosis
                                 : with_fixes(diagnosis, judged_.front().inventory, options_),
                .all_loads = options_.all_loads,
                .observation = &seen_},
               options_, terminal)
        .text;
  }

 private:
  // The patterns take time to prepare, which a silent program is spared.
  void overhear(std::string_view text) {
    if (!text.empty()) {
      (filter_ ? *filter_ : filter_.emplace(logs::log_anchors())).feed(text);
    }
  }

  void count_compilers() {
    for (const SeenProcess& process : seen_.processes) {
      if (!process.compiles()) {
        continue;
      }
      if (std::ranges::count(seen_.compilers, process.program, &SeenCompiler::path) == 0) {
        seen_.compilers.push_back(
            {process.program, inventory::ask_tool(process.program, variables_).version});
      }
      ++std::ranges::find(seen_.compilers, process.program, &SeenCompiler::path)->runs;
    }
  }

  Result<void> judge(SeenProcess& process) {
    const system::ScopedChdir there(process.working_directory);
    const bool is_the_command =
        early_ && &process == seen_.processes.data() && process.id == end_.id;
    auto inventory = is_the_command
                         ? std::move(early_)
                         : observe::examine_process(process, options_.request, variables_);
    if (!inventory) {
      return failure(inventory.error());
    }
    Explorer explorer(*inventory->world, inventory->source.get());
    const bool ended_well = seen_.status == 0 && process.id == end_.id;
    return observe::replay_and_compare(explorer, process,
                                       {options_.imports, options_.all_loads, ended_well}, seen_)
        .map([&](std::vector<Outcome> outcomes) {
          judged_.push_back({std::move(*inventory), std::move(outcomes)});
        });
  }

  // With the processes that were not judged themselves.
  void share_releases() {
    Table<Release> known;
    for (const SeenProcess& process : seen_.processes) {
      for (const SeenLibrary& library : process.libraries) {
        if (library.release.version) {
          known.emplace(library.path, library.release);
        }
      }
    }
    for (SeenProcess& process : seen_.processes) {
      for (SeenLibrary& library : process.libraries) {
        library.release = known.contains(library.path) ? known.at(library.path) : library.release;
      }
    }
  }

  const Options& options_;
  const Variables& variables_;
  std::optional<LogFilter> filter_;
  Result<inventory::Inventory> early_;
  system::TracedResult end_;
  Observation seen_;
  std::vector<Judged> judged_;
  std::vector<Unknown> unknowns_;
};

}  // namespace

Result<Reply> trace(const Options& options, const Variables& variables) {
  if (options.command_line.empty()) {
    return failure("trace needs a command, as in: gpuwhy trace -- python train.py");
  }
  // Not after hours of a run.
  if (auto made = options.output.empty() ? Result<void>() : system::write_file(options.output, "");
      !made) {
    return failure(made.error());
  }
  Trace trace(options, variables);
  const auto end = trace.run();
  if (!end) {
    return failure(end.error());
  }
  if (end->end == End::not_started) {
    say(options.command_line.front() + " " + end->describe_end());
    return Reply{"", end->status == ENOENT ? kNoSuchCommand : kCannotStart};
  }
  if (options.output.empty()) {
    const std::string text = trace.report(terminal_of(system::error_terminal_width(), variables));
    std::fputs(((options.json ? "" : "\n--- gpuwhy trace ---\n") + text).c_str(), stderr);
  } else if (const auto written = system::write_file(options.output, trace.report({})); !written) {
    say(written.error());
  }
  if (end->end == End::crashed) {
    system::exit_by_signal(end->status);
  }
  constexpr int kAsAShellWould = 128;
  return Reply{"", end->status + (end->end == End::crashed ? kAsAShellWould : 0)};
}

}  // namespace gpuwhy::cli
