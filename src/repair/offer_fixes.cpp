#include "repair/offer_fixes.hpp"

#include "repair/repair.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

std::string message_to_administrator(const Finding& finding, const Fix& fix) {
  std::string facts;
  for (const Evidence& evidence : finding.evidence) {
    if (evidence.label == "kernel" || evidence.label == "answer") {
      facts += (facts.empty() ? " (" : "; ") + evidence.text;
    }
  }
  const std::string_view request =
      before(std::string_view(fix.summary)
                 .substr(contains(fix.summary, "have ") ? fix.summary.find("have ") : 0),
             "; ");
  return "My GPU programs cannot start on this machine: " + finding.message + facts +
         (facts.empty() ? "" : ")") + ". That takes root to change. Could you please " +
         std::string(request) + "?";
}

CommandLine command_to_run(const Simulator& simulator, const Fix& fix) {
  const World& world = simulator.world();
  CommandLine command{"gpuwhy", "run"};
  if (!is_safe(fix)) {
    command.emplace_back("--unsafe-fixes");
  }
  const bool is_on_path = world.python.chosen_because == first_on_path("python");
  command.insert(command.end(),
                 {"--", is_on_path ? "python" : world.python.path, world.program->shown_as});
  return command;
}

bool has_script(const Simulator& simulator) {
  const std::optional<Program>& program = simulator.world().program;
  return program && program->shown_as.ends_with(".py") && simulator.imports().empty();
}

// The catalogue holds few of conda's builds. Where none of them will do, another may or may not.
Confidence confidence_in(Simulator& simulator, const Fix& unreplayed) {
  const FrameworkUse* framework = simulator.as_it_is()->framework(unreplayed.packages.replace);
  return framework != nullptr && framework->from_conda ? Confidence::possible
                                                       : unreplayed.confidence;
}

// Words alone stay where they say what no replayed fix does.
void add_advice(Simulator& simulator, const Finding& finding, const Cures& cures,
                std::vector<Fix>& fixes) {
  for (const Fix& fix : finding.fixes) {
    const auto comes_from_it = [&](const Cure& each) { return each.advice == &fix; };
    const bool was_tried = std::ranges::any_of(cures.found, comes_from_it) ||
                           std::ranges::any_of(cures.untried, comes_from_it);
    // A search that finds no other build does not show that there is none.
    const bool is_refuted =
        has(cures.refuted, &fix) && (!fix.variables.empty() || !fix.packages.empty());
    const bool is_outdone = !fixes.empty() && is_safe(fixes.front()) &&
                            fix.kind != Fix::Kind::admin && !fix.needs_newer_python;
    if (!was_tried && !is_refuted && !is_outdone) {
      fixes.push_back(fix);
      fixes.back().confidence = confidence_in(simulator, fix);
    }
  }
}

std::vector<Fix> fixes_for(Simulator& simulator, const Finding& finding, const Cures& cures) {
  std::vector<Fix> fixes;
  for (const Cure& cure : cures.found) {
    const bool is_first_launch = cure.fix.kind == Fix::Kind::launch &&
                                 std::ranges::count(fixes, Fix::Kind::launch, &Fix::kind) == 0;
    fixes.push_back(finished(simulator, cure));
    if (is_first_launch && has_script(simulator)) {
      fixes.back().commands = {command_to_run(simulator, cure.fix)};
    }
  }
  for (const Cure& cure : cures.untried) {
    if (cure.advice != nullptr &&
        (cure.advice->packages.replace.empty() || !cure.advice->packages.conda.empty())) {
      fixes.push_back(finished(simulator, cure));
      fixes.back().confidence = confidence_in(simulator, *cure.advice);
    } else if (cure.advice != nullptr &&
               std::ranges::count(fixes, cure.advice->summary, &Fix::summary) == 0) {
      fixes.push_back(*cure.advice);
    }
  }
  const bool is_cured = std::ranges::any_of(fixes, is_safe);
  add_advice(simulator, finding, cures, fixes);
  const Fix* sought =
      find_where(finding.fixes, [](const Fix& each) { return !each.packages.replace.empty(); });
  if (const auto python =
          !is_cured && sought != nullptr && std::ranges::none_of(fixes, &Fix::needs_newer_python)
              ? advise_newer_python(*simulator.as_it_is(), sought->packages.replace)
              : std::nullopt) {
    std::erase_if(fixes, [&](const Fix& each) { return each.summary == sought->summary; });
    fixes.push_back(*python);
  }
  if (!fixes.empty() && std::ranges::none_of(fixes, is_safe)) {
    fixes.push_back({.summary = "no sure repair was found. In a new environment, `gpuwhy plan` "
                                "gives releases that work together here"});
  }
  std::ranges::stable_sort(fixes, {}, [](const Fix& each) { return !is_safe(each); });
  return fixes;
}

// The usual fix is right, but not enough: behind the stub, say, there is no driver.
void add_dead_end(const std::string& step, const Finding& next, Finding& finding) {
  finding.evidence.push_back(
      {"note", "it is not enough to " + step + ", for then " + next.message});
  for (Fix fix : finding.fixes.empty() ? next.fixes : std::vector<Fix>()) {
    if (fix.variables.empty() && fix.packages.empty()) {
      fix.summary = step + "; and " + fix.summary;
      finding.fixes.push_back(fix);
    }
  }
}

}  // namespace

void offer_fixes(Simulator& simulator, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const Finding* replayed = finding.severity == Severity::note || !simulator.as_it_is() ||
                                      !simulator.as_it_is()->is_known
                                  ? nullptr
                                  : simulator.as_it_is()->finding_like(finding);
    if (replayed == nullptr || replayed->found != finding.found) {
      continue;
    }
    const Cures cures =
        find_cures(simulator, {{}, simulator.as_it_is()}, *replayed, Reach::packages_too);
    finding.fixes = fixes_for(simulator, *replayed, cures);
    if (cures.found.empty() && cures.dead_end) {
      add_dead_end(cures.dead_end->first, cures.dead_end->second, finding);
    } else if (finding.fixes.empty() && !replayed->fixes.empty()) {
      finding.evidence.push_back(
          {"note", "the usual fixes were replayed, and none of them cures this"});
    }
  }
  write_messages(findings);
}

void write_messages(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    for (Fix& fix : finding.fixes) {
      fix.message = fix.kind == Fix::Kind::admin ? message_to_administrator(finding, fix) : "";
    }
  }
}

}  // namespace gpuwhy::repair
