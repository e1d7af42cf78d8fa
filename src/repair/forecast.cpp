#include "repair/forecast.hpp"

#include <fmt/format.h>

#include "model/tables.hpp"
#include "packages/conda_solver.hpp"
#include "packages/planned_source.hpp"
#include "replay/framework.hpp"
#include "replay/replay.hpp"
#include "rules/diagnose.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Demand;

Finding finding_of(const catalogue::Clash& clash, const catalogue::Platform& platform,
                   const std::vector<Wanted>& wanted) {
  Finding finding{.code = Code::package_skew};
  std::vector<std::string> names;
  for (const size_t index : clash.wanted) {
    names.push_back(wanted[index].requirement.text());
    if (!wanted[index].where.empty()) {
      finding.evidence.push_back({"see", wanted[index].where + ": " + names.back()});
    }
  }
  const std::string where =
      fmt::format("Python {} on {}{}", platform.python.first(2).text(), platform.cpu,
                  platform.as_of.empty() ? "" : " by " + platform.as_of);
  finding.subject = wanted[clash.wanted.empty() ? 0 : clash.wanted.back()].requirement.name;
  finding.message = listed(names) + (names.size() > 1 ? " cannot be installed together"
                                                      : " cannot be installed for " + where);
  for (const Demand& demand : clash.demands) {
    if (demand.by != nullptr) {
      finding.evidence.push_back(
          {"needs", demand.by->label() + " needs " + demand.requirement->text()});
    }
  }
  if (clash.demands.size() == 1) {
    finding.evidence.push_back(
        {"but", "there is no " + clash.demands.front().requirement->text() + " for " + where});
  }
  return finding;
}

// All together, and then each alone, where no other's copy of a library hides a fault of its own.
std::vector<Outcome> replay_frameworks(Explorer& explorer, const Target& target,
                                       const catalogue::Resolution& resolution) {
  std::vector<std::string> installed;
  for (const catalogue::Build* build : target.conda) {
    if (build->name == "jax" || build->name == "pytorch") {
      installed.push_back(catalogue::as_pip_sees(*build)->name);
    }
  }
  std::vector<std::string> named = installed;
  for (const Demand& demand : resolution.demands) {
    const std::string name = framework_in(demand.requirement->name);
    if (!name.empty() && !demand.only_constrains) {
      add_once(installed, name);
      // What needs torch imports it, but TensorFlow 2.12 needs jax and does not.
      if (demand.by == nullptr || name == "torch") {
        add_once(named, name);
      }
    }
  }
  std::vector<std::string> imports = target.imports.empty() ? named : target.imports;
  std::erase_if(imports, [&](const std::string& name) { return !has(installed, name); });
  if (imports.empty()) {
    return {};
  }
  std::vector<Outcome> outcomes = replay::predict(explorer, imports).value();
  for (const std::string& name :
       target.imports.empty() && imports.size() > 1 ? imports : std::vector<std::string>()) {
    outcomes.push_back(replay::replay(explorer, {.imports = {name}}).value());
    outcomes.back().another_framework_has_gpu = outcomes.front().another_framework_has_gpu;
  }
  return outcomes;
}

bool bounds_from_above(const Demand& demand) {
  return std::ranges::any_of(demand.requirement->specifiers, [](const Specifier& each) {
    return contains("<=~", each.relation.substr(0, 1));
  });
}

// It works today, and breaks on the day that the next major comes out.
void warn_of_open_bound(const catalogue::Resolution& resolution, Forecast& forecast) {
  for (const Outcome& outcome : forecast.outcomes) {
    for (const Need& need : outcome.needs) {
      const Owner* owner =
          need.got && need.range && need.met() ? need.got->release.owner() : nullptr;
      const auto bounds_it = [&](const Demand& each) {
        return each.requirement->name == owner->name && bounds_from_above(each);
      };
      if (owner == nullptr || !owner->name.starts_with("nvidia-cudnn") ||
          std::ranges::any_of(resolution.demands, bounds_it) ||
          std::ranges::count(forecast.diagnosis.findings, Code::library_wrong_major,
                             &Finding::code) > 0) {
        continue;
      }
      const std::string pin = owner->name + need.range->specifier();
      forecast.diagnosis.findings.push_back(
          {.code = Code::library_wrong_major,
           .severity = Severity::warning,
           .confidence = Confidence::possible,
           .message = fmt::format("{} needs cuDNN {}, but nothing sets an upper bound on {}. A "
                                  "later install will get a major that it cannot load",
                                  outcome.title_of(need.framework),
                                  need.range->lowest.first(1).text(), owner->name),
           .subject = need.name,
           .framework = need.framework,
           .found = owner->version,
           .needed = need.range->specifier(),
           .fixes = {{.summary = "ask for \"" + pin + "\" too", .packages = {.install = {pin}}}}});
    }
  }
}

// Nothing is known of what another machine has installed.
void leave_to_system(Finding& finding) {
  if (finding.code != Code::library_missing && finding.code != Code::ptxas_missing) {
    return;
  }
  std::erase_if(finding.evidence, [](const Evidence& each) { return each.label == "searched"; });
  finding.severity = Severity::warning;
  finding.confidence = Confidence::possible;
  const tables::Family* family = tables::family_of(finding.subject);
  finding.message = fmt::format(
      "no package brings {}{}, so the system must have it where {} looks", finding.subject,
      family != nullptr ? " (" + family->title + finding.needed + ")" : "",
      replay::framework_kind(finding.framework)->title);
}

// conda's cuBLAS 12.9 cannot be loaded beside a wheel's 12.4, and only their symbols tell that.
void admit_mixed_origins(Forecast& forecast) {
  for (const Outcome& outcome : forecast.outcomes) {
    const auto first_from = [&](bool conda) {
      return find_where(outcome.loads, [&](const Load& load) {
        const Owner* owner = load.release.owner();
        return owner != nullptr && owner->conda == conda && tables::family_of(load.path) != nullptr;
      });
    };
    if (first_from(true) != nullptr && first_from(false) != nullptr) {
      forecast.diagnosis.unknowns.push_back(
          {"whether NVIDIA's libraries from conda and from pip fit together",
           fmt::format("one process loads conda's {} and pip's {}, and the catalogue holds no "
                       "symbols. Run gpuwhy on the environment once it is made",
                       first_from(true)->release.owner()->label(),
                       first_from(false)->release.owner()->label()),
           true});
      return;
    }
  }
}

// There, the system may have a copy too, or the user may set the variable.
void leave_to_launch(const World& world, Finding& finding) {
  const auto is_condas = [&](const Evidence& each) {
    return each.label == "unused" && parent_of(each.path) == world.python.prefix + "/lib";
  };
  if (finding.code == Code::library_missing && std::ranges::any_of(finding.evidence, is_condas)) {
    finding.severity = Severity::warning;
    finding.confidence = Confidence::possible;
    finding.message += ", unless the system has it or LD_LIBRARY_PATH names $CONDA_PREFIX/lib";
  }
}

}  // namespace

std::string framework_in(const std::string& package) {
  const std::string name = package.starts_with("cupy-") || package == "onnxruntime-gpu"
                               ? std::string(before(package, "-"))
                               : package;
  const replay::FrameworkKind* kind = replay::framework_kind(name);
  return kind != nullptr && kind->stands_alone ? name : "";
}

Forecast forecast(const Target& target, const std::vector<Wanted>& wanted) {
  Forecast result{{}, {}, target.machine, {}, {}};
  result.world.python.version = target.platform.python;
  catalogue::Platform platform = target.platform;
  for (const catalogue::Build* build : target.conda) {
    if (const catalogue::Build* seen = catalogue::as_pip_sees(*build)) {
      platform.installed.push_back(seen);
    }
  }
  const auto resolution = catalogue::resolve(platform, wanted, target.is_locked);
  if (!resolution) {
    result.clashing = resolution.error().wanted;
    result.diagnosis = {
        Verdict::broken, {finding_of(resolution.error(), target.platform, wanted)}, {}};
    return result;
  }
  result.releases = resolution->releases;
  std::erase_if(result.releases,
                [&](const catalogue::Build* each) { return has(platform.installed, each); });
  catalogue::PlannedSource source(result.world, result.releases, target.system, target.conda);
  Explorer explorer(result.world, &source);
  result.outcomes = replay_frameworks(explorer, target, *resolution);
  for (Outcome& outcome : result.outcomes) {
    // The system may have the library for lack of which the replay never came to the driver.
    if (!outcome.driver) {
      outcome.driver.emplace().driver = target.machine.machine.assumed;
    }
  }
  Diagnosis& diagnosis = result.diagnosis = rules::diagnose(result.world, result.outcomes);
  warn_of_open_bound(*resolution, result);
  admit_mixed_origins(result);
  const bool is_inexact = !target.conda.empty() ||
                          std::ranges::any_of(result.releases, [](const catalogue::Build* each) {
                            return !each->index.empty();
                          });
  for (Finding& finding : diagnosis.findings) {
    finding.confidence =
        is_inexact ? std::max(finding.confidence, Confidence::likely) : finding.confidence;
    for (Fix& fix : finding.fixes) {
      fix.summary =
          replaced(fix.summary, parent_of(result.world.python.search_path.front().path) + "/", "");
      fix.variables.clear();
    }
    if (finding.depends_on_machine && target.system == nullptr) {
      leave_to_system(finding);
    } else if (target.system == nullptr) {
      leave_to_launch(result.world, finding);
    }
  }
  std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
  diagnosis.verdict = rules::verdict_of(diagnosis);
  return result;
}

}  // namespace gpuwhy::repair
