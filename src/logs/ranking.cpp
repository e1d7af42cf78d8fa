#include "logs/ranking.hpp"

#include <climits>

#include "logs/remedies.hpp"
#include "rules/diagnose.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

constexpr size_t kMostQuotes = 6;
constexpr size_t kMostCauses = 4;
constexpr const char* kNoKnownFault =
    "no line of this log matches a fault that gpuwhy knows. Give the complete output, with "
    "standard error, or run this in the shell or the job where it failed: gpuwhy";

// Quotations come first, in the order of the log.
void add_quotes(Finding& finding, const std::vector<Quote>& quotes, const std::string& file) {
  std::vector<Evidence>& evidence = finding.evidence;
  for (const Quote& quote : quotes) {
    const bool seen = std::ranges::any_of(evidence, [&](const Evidence& each) {
      return each.label == kQuoted && each.line == quote.line && each.cell == quote.cell &&
             contains(each.text, std::string_view(quote.text).substr(quote.text.size() / 2, 20));
    });
    if (!seen && static_cast<size_t>(std::ranges::count(evidence, kQuoted, &Evidence::label)) <
                     kMostQuotes) {
      evidence.push_back({std::string(kQuoted), quote.text, file, quote.line, quote.cell});
    }
  }
  std::ranges::stable_sort(evidence, {}, [](const Evidence& each) {
    return each.label == kQuoted ? std::pair(each.cell, each.line) : std::pair(INT_MAX, 0);
  });
}

Ranking ranking_of(const Incident& incident, const std::string& file) {
  Ranking ranking;
  for (const Hypothesis& hypothesis : incident.hypotheses) {
    std::vector<Finding> findings =
        rules::diagnose(hypothesis.world, {&hypothesis.outcome, 1}).findings;
    if (!findings.empty() && ranking.size() < kMostCauses &&
        std::ranges::count(ranking, findings.front().code, &Finding::code) == 0) {
      ranking.push_back(std::move(findings.front()));
      ranking.back().symptom = "";
    }
  }
  if (ranking.empty()) {
    return ranking;
  }
  Finding& first = ranking.front();
  add_quotes(first, incident.quotes, file);
  if (!incident.remedy.empty()) {
    first.fixes.insert(first.fixes.begin(),
                       Manual{incident.remedy, kind_of_remedy(first.code, incident.remedy)});
  }
  if (!incident.quotes.empty()) {
    first.location = {file, incident.quotes.front().line, incident.quotes.front().cell};
  }
  if (ranking.size() > 1 || incident.weight == Weight::description) {
    first.confidence = std::max(first.confidence, Confidence::likely);
  }
  if (incident.weight == Weight::warning) {
    first.severity = std::max(first.severity, Severity::warning);
    ranking.resize(1);
  }
  return ranking;
}

// Findings with one code are one fault here: a log cannot tell them apart.
void add_fault(std::vector<Ranking>& faults, Ranking ranking, const Incident& incident,
               const std::string& file) {
  Ranking* same = find_where(
      faults, [&](const Ranking& each) { return each.front().code == ranking.front().code; });
  if (same == nullptr) {
    faults.push_back(std::move(ranking));
  } else if (incident.weight < Weight::warning || same->front().severity != Severity::error) {
    add_quotes(same->front(), incident.quotes, file);
  }
}

void add_noise(std::vector<Ranking>& faults, Finding finding) {
  finding.evidence.push_back({"", "(" + finding.message + ")"});
  if (faults.empty() || faults.back().front().code != finding.code) {
    finding.message = "these lines look like errors, and can be ignored";
    finding.subject = finding.framework = "";
    faults.push_back({std::move(finding)});
  } else {
    std::vector<Evidence>& evidence = faults.back().front().evidence;
    evidence.insert(evidence.end(), finding.evidence.begin(), finding.evidence.end());
  }
}

std::string deciding_command(const Finding& finding) {
  return finding.framework.empty() ? "gpuwhy" : "gpuwhy --imports " + finding.framework;
}

}  // namespace

std::vector<Ranking> rank_causes(const LogAnalysis& log, const std::string& file) {
  std::vector<Ranking> faults;
  bool has_failure = false;
  bool explains_crash = false;
  bool warned_program_ended = false;
  for (const Incident& incident : log.incidents) {
    Ranking ranking = ranking_of(incident, file);
    if (ranking.empty()) {
      continue;
    }
    if (incident.weight == Weight::noise) {
      add_noise(faults, ranking.front());
    } else if (has_failure && incident.weight > Weight::cause &&
               incident.weight < Weight::warning) {
      add_quotes(faults.front().front(),
                 incident.weight == Weight::description ? std::vector<Quote>()
                                                        : std::vector{incident.quotes.front()},
                 file);
    } else if (!explains_crash || incident.weight != Weight::exception) {
      const bool is_failure =
          incident.weight < Weight::warning && ranking.front().severity != Severity::warning;
      has_failure = has_failure || is_failure;
      // A program may go on without the GPU, and die of its own error.
      explains_crash = explains_crash || (is_failure && incident.weight != Weight::last_word);
      warned_program_ended = warned_program_ended || incident.ended_program;
      add_fault(faults, std::move(ranking), incident, file);
    }
  }
  if (warned_program_ended && !has_failure) {
    faults.front().front().severity = Severity::error;
  }
  std::ranges::stable_sort(faults, {}, [](const Ranking& fault) {
    const Finding& first = fault.front();
    // Without a driver, or with the wrong copy of a package, the other errors say little.
    return std::tuple(first.code == Code::harmless_message, first.severity == Severity::warning,
                      first.code != Code::driver_missing && first.code != Code::package_shadowed);
  });
  return faults;
}

Diagnosis conclude(const LogAnalysis& log, const std::vector<Ranking>& faults,
                   std::vector<Unknown> unknowns, const std::vector<std::string>& ignored) {
  Diagnosis diagnosis{.findings = {}, .unknowns = std::move(unknowns)};
  for (const Ranking& fault : faults) {
    if (rules::is_ignored(fault.front(), ignored)) {
      continue;
    }
    diagnosis.findings.push_back(fault.front());
    if (fault.size() > 1 && fault.front().severity == Severity::note) {
      diagnosis.findings.back().evidence.push_back(
          {"unless", fault[1].message + ". To see: " + deciding_command(fault.front())});
      continue;
    }
    for (size_t rank = 1; rank < fault.size(); ++rank) {
      Finding other = fault[rank];
      other.severity = std::max(other.severity, Severity::warning);
      other.confidence = Confidence::possible;
      other.instead_of = fault.front().code;
      if (!rules::is_ignored(other, ignored)) {
        diagnosis.findings.push_back(std::move(other));
      }
    }
    if (fault.size() > 1) {
      add_once(
          diagnosis.unknowns,
          {"which of these causes it is",
           "the log allows each. To decide, run this in the shell or the job where it failed: " +
               deciding_command(fault.front())});
    }
  }
  const bool explains_failure = std::ranges::any_of(faults, [](const Ranking& fault) {
    return fault.front().severity == Severity::error || fault.front().code == Code::program_error;
  });
  if (!explains_failure && (log.unexplained_exception || (faults.empty() && !log.reaches_gpu))) {
    diagnosis.unknowns.push_back(
        {log.unexplained_exception
             ? "the cause of \"" + log.unexplained_exception->text + "\" in line " +
                   std::to_string(log.unexplained_exception->line)
             : "what went wrong",
         log.where_to_look.empty() ? kNoKnownFault : log.where_to_look, true});
  }
  diagnosis.verdict = rules::verdict_of(diagnosis);
  return diagnosis;
}

}  // namespace gpuwhy::logs
