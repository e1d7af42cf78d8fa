#include "cli/online_repair.hpp"

#include "apply/dry_run.hpp"
#include "cli/examination.hpp"
#include "report/page.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {

ResolvedRepair repair_with_installer(repair::InstalledSimulator& simulator, bool unsafe_too,
                                     const Variables& variables) {
  using repair::Answered;
  // Each may take minutes, and without a network all fail alike.
  constexpr int kMostDryRuns = 16;
  int runs = 0;
  repair::InstallerAnswer trouble;
  std::vector<std::string> out_of_reach;
  simulator.use_installer([&](const CommandLine& command, Installer installer) {
    if (trouble.how == Answered::cannot_run) {
      return trouble;
    }
    const std::string* index =
        find_where(command, [](const std::string& each) { return contains(each, "://"); });
    if (index != nullptr && has(out_of_reach, *index)) {
      return trouble;
    }
    if (++runs > kMostDryRuns) {
      return repair::InstallerAnswer{Answered::refused, {}, "the budget of dry runs is spent"};
    }
    say("dry run: " + report::for_shell(command));
    repair::InstallerAnswer answer = apply::dry_run(command, installer, variables);
    if (answer.how != Answered::resolved) {
      say(answer.reason);
    }
    // The same refusal for two releases is not about the release.
    if (index != nullptr && answer.how == Answered::refused && answer.reason == trouble.reason) {
      out_of_reach.push_back(*index);
    }
    trouble =
        answer.how == Answered::refused || answer.how == Answered::cannot_run ? answer : trouble;
    return answer;
  });
  repair::Repair repair = repair::permanent_repair(simulator, unsafe_too);

  if (runs > kMostDryRuns && !repair.left.empty()) {
    add_once(repair.unknowns, repair::out_of_budget(repair.left.front()));
  }
  return {std::move(repair), trouble.reason};
}

}  // namespace gpuwhy::cli
