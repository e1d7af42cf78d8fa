#include "rules/diagnose.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

// What follows from a root cause becomes its evidence, and the cause is as grave as its effects.
void fold_consequences(std::vector<Finding>& findings) {
  std::vector<Finding> causes;
  std::ranges::copy_if(findings, std::back_inserter(causes), &Finding::explains_framework);
  std::erase_if(findings, [&](const Finding& effect) {
    Finding* cause = find_where(causes, [&](const Finding& each) {
      return !effect.explains_framework && each.framework == effect.framework &&
             effect.severity == Severity::error && traits_of(effect.code).follows_from_packages;
    });
    if (cause != nullptr) {
      cause->severity = Severity::error;
      cause->symptom = effect.symptom;
      cause->evidence.push_back({"so", effect.message});
    }
    return cause != nullptr || effect.explains_framework;
  });
  findings.insert(findings.end(), causes.begin(), causes.end());
}

Finding finding_of(const Problem& problem) {
  Finding finding{.severity = problem.fatal ? Severity::error : Severity::warning,
                  .confidence = problem.confidence,
                  .message = problem.message,
                  .subject = problem.subject,
                  .framework = problem.framework,
                  .evidence = problem.evidence,
                  .symptom = problem.symptom,
                  .fixes = problem.fixes,
                  .step = problem.step};
  if (!problem.path.empty()) {
    finding.evidence.push_back({"see", problem.path, problem.path});
  }
  if (!problem.chain.empty()) {
    finding.location = start_of(problem.chain);
    add_chain(finding, "because", problem.chain);
  }
  finding.explains_framework = problem.code == Code::package_shadowed;
  finding.depends_on_machine = (problem.code == Code::compiler_missing && problem.fatal) ||
                               problem.code == Code::graphics_driver_missing;
  return finding;
}

std::vector<Finding> apply_rule(Code code, const World& world, const Outcome& outcome) {
  switch (code) {
#define CODE(...)
#define RULE(name, ...) \
  case Code::name:      \
    return name(world, outcome);
#include "model/codes.inc"
#undef RULE
#undef CODE
    default: return {};
  }
}

std::vector<Finding> findings_of(Code code, const World& world, const Outcome& outcome) {
  std::vector<Finding> findings = apply_rule(code, world, outcome);
  for (const Problem& problem : outcome.problems) {
    const bool overtaken =
        !problem.fatal && std::ranges::any_of(findings, [&](const Finding& each) {
          return each.severity == Severity::error && each.subject == problem.framework;
        });
    if (problem.code == code && !overtaken) {
      findings.push_back(finding_of(problem));
    }
  }
  return findings;
}

std::vector<Finding> findings_of(const World& world, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const Code code : all_codes()) {
    for (Finding& finding : findings_of(code, world, outcome)) {
      finding.code = code;
      finding.severity = traits_of(code).is_note ? Severity::note : finding.severity;
      if (const FrameworkUse* user = outcome.framework(finding.framework);
          user != nullptr && user->may_stay_on_cpu && finding.severity == Severity::error &&
          is_only_about_the_gpu(code)) {
        finding.severity = Severity::warning;
        finding.evidence.push_back(
            {"unless", "the program uses " + user->title + " on the CPU alone"});
      }
      if (!outcome.only_if.empty()) {
        finding.confidence = Confidence::possible;
        finding.only_if = outcome.only_if;
      }
      finding.confidence = std::max(finding.confidence, outcome.at_best);
      if (finding.confidence == Confidence::possible) {
        finding.severity = std::max(finding.severity, Severity::warning);
      }
      findings.push_back(std::move(finding));
    }
  }
  fold_consequences(findings);
  std::ranges::stable_sort(findings, {}, &Finding::step);
  return findings;
}

void add_finding(std::vector<Finding>& findings, Finding finding, const Outcome& outcome) {
  Finding* earlier = find_where(findings, [&](const Finding& each) {
    return each.code == finding.code && each.subject == finding.subject &&
           each.found == finding.found;
  });
  // A package's pin and its extension tell of one fault, and the pin knows more fixes.
  const bool is_one_skew =
      earlier != nullptr && finding.code == Code::package_skew && finding.found.empty();
  if (is_one_skew) {
    finding.fixes = earlier->fixes =
        finding.fixes.size() > earlier->fixes.size() ? finding.fixes : earlier->fixes;
  }
  if (earlier == nullptr) {
    findings.push_back(std::move(finding));
  } else if (finding.severity < earlier->severity) {
    *earlier = std::move(finding);
  } else if (!is_one_skew && earlier->framework != finding.framework && outcome.only_if.empty()) {
    const std::string needs = finding.needed.empty() ? "" : ", which needs " + finding.needed;
    const Evidence also{"also",
                        "this stops " + outcome.title_of(finding.framework) + " too" + needs};
    if (std::ranges::count(earlier->evidence, also.text, &Evidence::text) == 0) {
      earlier->evidence.push_back(also);
    }
  }
}

void admit_newer_releases(const Outcome& outcome, std::vector<Unknown>& unknowns) {
  for (const FrameworkUse& framework : outcome.frameworks) {
    const registry::Entry* entry = registry::find(framework.name);
    const auto newest = entry != nullptr ? entry->newest : std::nullopt;
    const auto release = Version::parse(framework.version);
    if (newest && release && release->first(2) > newest->first(2)) {
      add_once(unknowns,
               {"whether " + framework.title + " " + framework.version + " starts as " +
                    newest->text() + " does",
                "it is newer than gpuwhy's tables, so it was judged from its files alone"});
    }
  }
}

void admit_silent_driver(const Outcome& outcome, std::vector<Unknown>& unknowns) {
  const Driver* driver = outcome.driver_answer();
  if (driver != nullptr && !driver->hung_in.empty()) {
    add_once(unknowns, {"whether the driver works",
                        "it " + driver->child_error +
                            ". Without persistence mode, a machine with several GPUs can take half "
                            "a minute to start them. GPUWHY_DEADLINE=120 waits longer",
                        true});
  } else if (driver != nullptr && driver->withheld) {
    add_once(unknowns, version_withheld(driver->path));
  } else if (driver != nullptr && !driver->init_status && driver->child_error.empty()) {
    add_once(unknowns, {"whether the driver works",
                        driver->path + " could not be opened in a process of its own. Describe the "
                                       "hardware with --gpu and --driver",
                        true});
  }
}

void admit_address_limit(const World& world, const Outcome& outcome,
                         std::vector<Unknown>& unknowns) {
  if (world.machine.address_limit && !outcome.gpus().empty() && !world.machine.assumed) {
    add_once(unknowns, {"whether the program fits under ulimit -v of " +
                            std::to_string(*world.machine.address_limit / kMebibyte) + " MiB",
                        "CUDA and its libraries take far more addresses than memory"});
  }
}

// A login node has no GPU, and often not the libraries that the GPU nodes have.
void set_aside_for_gpu_node(Diagnosis& diagnosis) {
  for (const Finding& finding : diagnosis.findings) {
    if (finding.depends_on_machine) {
      diagnosis.unknowns.push_back({"whether the GPU nodes have " + finding.subject,
                                    "this looks like a cluster's login node, which lacks it. Ask a "
                                    "GPU node: gpuwhy --on slurm, or --on ssh:HOST",
                                    true});
    }
  }
  std::erase_if(diagnosis.findings,
                [](const Finding& finding) { return finding.depends_on_machine; });
}

}  // namespace

bool is_only_about_the_gpu(Code code) {
  return is_about(code, Topic::driver) || is_about(code, Topic::device) ||
         is_about(code, Topic::memory) || code == Code::gpu_arch_unsupported ||
         code == Code::ptx_too_new;
}

Verdict verdict_of(const Diagnosis& diagnosis) {
  const auto any = [&](Severity severity) {
    return std::ranges::count(diagnosis.findings, severity, &Finding::severity) > 0;
  };
  if (any(Severity::error)) {
    return Verdict::broken;
  }
  if (std::ranges::any_of(diagnosis.unknowns, &Unknown::decisive)) {
    return Verdict::unknown;
  }
  return any(Severity::warning) ? Verdict::warning : Verdict::ok;
}

bool is_ignored(const Finding& finding, const std::vector<std::string>& ignored) {
  return has(ignored, name_of(finding.code)) ||
         has(ignored, name_of(finding.code) + ":" + finding.subject);
}

Diagnosis diagnose(const World& world, std::span<const Outcome> outcomes,
                   const std::vector<std::string>& ignored) {
  Diagnosis diagnosis;
  diagnosis.unknowns = world.unknowns;
  for (const Outcome& outcome : outcomes) {
    for (Finding& finding : findings_of(world, outcome)) {
      if (!is_ignored(finding, ignored)) {
        add_finding(diagnosis.findings, std::move(finding), outcome);
      }
    }
    for (const Unknown& unknown : outcome.unknowns) {
      if (std::ranges::count(diagnosis.unknowns, unknown.what, &Unknown::what) == 0) {
        diagnosis.unknowns.push_back(
            {unknown.what, unknown.why, unknown.decisive && outcome.only_if.empty()});
      }
    }
    admit_newer_releases(outcome, diagnosis.unknowns);
    admit_silent_driver(outcome, diagnosis.unknowns);
    admit_address_limit(world, outcome, diagnosis.unknowns);
  }
  const bool reaches_gpu =
      std::ranges::any_of(outcomes, [](const Outcome& outcome) { return !outcome.gpus().empty(); });
  if (world.machine.login_node && (!reaches_gpu || world.machine.assumed)) {
    set_aside_for_gpu_node(diagnosis);
  }
  std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
  diagnosis.verdict = verdict_of(diagnosis);
  return diagnosis;
}

}  // namespace gpuwhy::rules
