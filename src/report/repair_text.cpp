#include "report/text.hpp"

#include <fmt/format.h>

#include "replay/hook.hpp"
#include "report/fix_text.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

const Fix* launch_fix_of(const Finding& finding) {
  return find_where(finding.fixes, [](const Fix& each) {
    return each.replayed && each.kind() == FixKind::launch;
  });
}

std::string fix_command(const World& world) {
  std::vector<std::string> command{"gpuwhy", "fix", "--python", world.python.path};
  if (world.program && world.program->shown_as.ends_with(".py")) {
    command.push_back(world.program->shown_as);
  }
  return for_shell(command);
}

// The safe way comes first.
std::vector<std::string> ways_on(const Finding& finding, const World& world) {
  const Fix* possible = launch_fix_of(finding);
  const std::string cannot = fmt::format("no {}change of environment variables fixes that",
                                         possible != nullptr ? "safe " : "");
  if (finding.fixes.empty()) {
    return {cannot};
  }
  std::vector<std::string> ways;
  if (const Fix& first = finding.fixes.front(); &first != possible) {
    ways.push_back(cannot +
                   (first.replayed ? ". `" + fix_command(world) + "` has the commands for this: "
                                   : ". The fix: ") +
                   summary_of(first));
  }
  if (possible != nullptr) {
    ways.push_back("--unsafe-fixes would try this: " + summary_of(*possible));
  }
  return ways;
}

void write_hook(Page& page, const World& world, const Hook& hook) {
  page.line("  ", "In place of setting variables, gpuwhy writes a start-up hook for this Python, " +
                      join_path(world.python.own_site(), replay::kHookStarter) + ". It");
  for (const auto& [name, when, value] : hook.settings) {
    page.line("    - ", (value ? "sets " + name + " to " + *value : "unsets " + name) +
                            (when ? ", where it is " + *when : ", where it is not set"));
  }
  for (const std::string& directory : hook.tool_directories) {
    page.line("    - ", "puts " + directory + " first in PATH");
  }
  for (const std::string& directory : hook.hidden) {
    page.line("    - ", "takes " + directory + " out of sys.path");
  }
  if (!hook.preloads.empty()) {
    page.line("    - ",
              "loads these just before the first import of " + join(hook.triggers, " or ") + ":");
  }
  for (const std::string& path : hook.preloads) {
    page.whole_line("      " + path);
  }
}

void write_left(Page& page, const Finding& finding) {
  page.gap();
  write_heading(page, finding);
  const auto held = std::ranges::find(finding.evidence, kHeldBy, &Evidence::label);
  for (auto each = held; each != finding.evidence.end() && (each == held || each->label.empty());
       ++each) {
    page.row(each->label, each->text);
  }
  if (const Fix* launch = launch_fix_of(finding); launch != nullptr && launch->is_safe()) {
    page.line("  ",
              "no hook inside the environment can fix this. Make the change where the variable is "
              "set, or start the program with `gpuwhy run -- COMMAND`");
  } else if (std::ranges::any_of(finding.fixes, [](const Fix& each) {
               return each.replayed && !each.takes_gpu_away;
             })) {
    page.line("  ", "gpuwhy makes a repair that is only possible with --unsafe-fixes");
  }
  write_fixes(page, finding);
}

}  // namespace

std::string launch_notes(const repair::Repair& repair, const World& world) {
  Page page({});
  const auto note = [&](const std::string& text) { page.whole_line("gpuwhy: " + text); };
  for (const Finding& finding : repair.fixed) {
    note("repairing [" + name_of(finding.code) + "] " + finding.message);
  }
  if (repair.fix.confidence == Confidence::possible) {
    note("  " + summary_of(repair.fix));
  }
  for (const std::string& line : shell_lines(repair.fix)) {
    note("  " + line);
  }
  if (std::ranges::any_of(repair.fix.actions, [](const Action& each) {
        return each.as<PrependPath>() != nullptr && each.as<PrependPath>()->name == "LD_PRELOAD";
      })) {
    note("  every program that this one starts will inherit the preload");
  }
  for (const Finding& finding : repair.left) {
    // A CPU build beside a framework that has the GPU may well be meant.
    if (finding.severity == Severity::error || !finding.fixes.empty()) {
      note(label_of(finding) + ": " + finding.message +
           (finding.only_if.empty() ? "" : ", if " + finding.only_if));
      for (const std::string& way : ways_on(finding, world)) {
        note("  " + way);
      }
    }
  }
  for (const Unknown& unknown : repair.unknowns) {
    note("unknown: " + unknown.what + ": " + unknown.why);
  }
  return page.text();
}

void write_repair(Page& page, const World& world, const repair::Repair& repair) {
  for (const Finding& finding : repair.left) {
    write_left(page, finding);
  }
  for (const Unknown& unknown : repair.unknowns) {
    write_unknown(page, unknown);
  }
  if (repair.empty()) {
    return;
  }
  page.gap();
  for (const Finding& finding : repair.fixed) {
    write_heading(page, finding);
  }
  write_fix(page, "repair: ", repair.fix);
  if (repair.hook) {
    write_hook(page, world, *repair.hook);
  }
}

}  // namespace gpuwhy::report
