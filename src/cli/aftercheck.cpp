#include "cli/aftercheck.hpp"

#include <cstdio>

#include "cli/examination.hpp"
#include "formats/packaging/metadata.hpp"
#include "observe/run_imports.hpp"
#include "packages/registry.hpp"
#include "repair/blockers.hpp"
#include "report/page.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

// Its others may be tests or examples, which nobody imports. Empty where none stands out.
std::string main_module_of(const Package& wheel, const Ties& ties) {
  const std::string* named = find_where(ties.modules, [&](const std::string& each) {
    return normal_package_name(each) == wheel.name && !each.starts_with('_');
  });
  if (named != nullptr) {
    return *named;
  }
  return ties.modules.size() == 1 && !wheel.name.starts_with("nvidia-") ? ties.modules.front() : "";
}

void show_error(const ImportResult& result) {
  for (const std::string& line : lines(failure_text(result))) {
    std::fprintf(stderr, "    %s\n", report::printable(line).c_str());
  }
}

}  // namespace

Aftercheck::Aftercheck(const repair::Repair& repair, repair::InstalledSimulator& before,
                       const Variables& variables, std::function<bool()> keep_going)
    : variables_(before.world().variables),
      keep_going_(std::move(keep_going)),
      arriving_(repair.arriving),
      unmet_(repair::unmet_requirements(before.explorer())) {
  variables_.insert(variables.begin(), variables.end());
  for (const Outcome& outcome : before.as_it_is()->outcomes) {
    if (outcome.only_if.empty()) {
      processes_.push_back(outcome.real_imports);
    }
  }
  processes_.emplace_back();
  add_cured(repair, before);
  add_affected(repair, before.explorer());
}

void Aftercheck::add_cured(const repair::Repair& repair, repair::InstalledSimulator& before) {
  for (const Finding& finding : repair.fixed) {
    const bool has_other_error = std::ranges::any_of(repair.left, [&](const Finding& each) {
      return each.severity == Severity::error && each.framework == finding.framework;
    });
    const registry::Entry* entry = registry::find(finding.framework);
    const bool is_installed_module =
        entry != nullptr || std::ranges::any_of(before.world().packages, [&](const Package& each) {
          return has(before.explorer().ties(each).modules, finding.framework);
        });
    if (finding.severity == Severity::error && is_installed_module && !has_other_error) {
      add_once(to_be_cured_, entry != nullptr ? entry->starts_at : finding.framework);
    }
  }
  // It may need what the program imports before it.
  for (const std::string& module : to_be_cured_) {
    if (std::ranges::none_of(
            processes_, [&](const auto& imports) { return has(imports, RealImport{module}); })) {
      add_once(processes_.front(), RealImport{module});
    }
  }
}

void Aftercheck::add_affected(const repair::Repair& repair, Explorer& before) {
  const repair::PackageChange& change = repair.trial->packages;
  const std::vector<std::string> changed = repair::packages_changed_by(change);
  std::vector<const Package*> affected;
  for (const Package& package : before.world().packages) {
    if (has(changed, package.name) && !has(change.remove, package.name) &&
        !has(change.conda_remove, package.name)) {
      affected.push_back(&package);
    }
  }
  std::ranges::copy(repair::dependents_of(before, changed), std::back_inserter(affected));
  for (const Package* package : affected) {
    const RealImport import{main_module_of(*package, before.ties(*package))};
    if (!import.module.empty() && std::ranges::none_of(processes_, [&](const auto& imports) {
          return has(imports, import);
        })) {
      processes_.back().push_back(import);
    }
  }
}

std::vector<ImportResult> Aftercheck::run(const World& world) const {
  std::vector<ImportResult> results;
  for (const std::vector<RealImport>& imports : processes_) {
    std::ranges::move(observe::run_imports(world, imports, variables_, keep_going_),
                      std::back_inserter(results));
  }
  return results;
}

void Aftercheck::note_what_works(const World& before) { earlier_ = run(before); }

Result<void> Aftercheck::judge(Explorer& after) const {
  for (const std::string& unmet : repair::unmet_requirements(after)) {
    if (!has(unmet_, unmet)) {
      return failure("the change left a new conflict: " + unmet);
    }
  }
  const std::vector<ImportResult> results = run(after.world());
  for (size_t index = 0; index < std::min(results.size(), earlier_.size()); ++index) {
    const ImportResult& now = results[index];
    const std::string statement = "`" + statement_of(now.import) + "`";
    if (now.worked() || now.end == ImportResult::End::skipped) {
      continue;
    }
    const bool was_to_be_cured =
        now.import.names.empty() && has(to_be_cured_, now.import.module) && now.refused.empty();
    if (earlier_[index].worked() || was_to_be_cured) {
      show_error(now);
      return failure(statement + (earlier_[index].worked()
                                      ? " worked before the change, and fails after it"
                                      : " still fails after the change"));
    }
    say(statement + " fails as it did before the change: " + now.error);
  }
  return judge_arriving(after);
}

Result<void> Aftercheck::judge_arriving(Explorer& after) const {
  for (const ImportResult& result :
       observe::run_imports(after.world(), arriving_, variables_, keep_going_)) {
    const std::string statement = "`" + statement_of(result.import) + "`";
    // As on a login node.
    const bool wants_gpu = contains(result.error, "libcuda.so") || contains(result.error, "driver");
    if (result.failed() && wants_gpu && after.world().machine.assumed) {
      say(statement + " takes a driver, and so was not tried to its end: " + result.error);
    } else if (!result.worked() && result.end != ImportResult::End::skipped) {
      show_error(result);
      return failure(statement + " fails");
    }
  }
  return {};
}

}  // namespace gpuwhy::cli
