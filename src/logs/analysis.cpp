#include "logs/analysis.hpp"

#include "logs/incidents.hpp"
#include "logs/traceback.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

Incident noise_incident(const Log& log, const Match& match, const std::string& why) {
  Incident incident = incident_of_claim(log, match, {{Code::harmless_message}, why}, Weight::noise);
  incident.weight = Weight::noise;
  return incident;
}

// Other frameworks' programs import TensorFlow for its data sets and TensorBoard.
bool tensorflow_is_idle(const Log& log) {
  const auto is_another = [](const std::string& name) {
    return name != "tensorflow" && is_framework_or_backend(name);
  };
  const auto& frames = log.all("frame");
  return std::ranges::any_of(log.packages(), is_another) &&
         frames.back()->text("name") != "tensorflow" && frames.back()->text("name") != "keras";
}

// Not if it is part of a harmless message, or misses a GPU that the log shows at work.
bool is_reportable(const Log& log, const Match& match) {
  const Match* noise = log.last_before(match, "noise", 0);
  const bool says_no_gpu =
      match.pattern->means != "complaint" && has(match.pattern->causes, Code::driver_missing);
  const bool is_usual = match.values.contains("usual_in_build") &&
                        (is_near_build(log, match) || log.fact("make") != nullptr);
  return (noise == nullptr || noise->end < match.end) && !is_usual &&
         (!says_no_gpu || log.all("gpu-works").empty());
}

bool misses_only_runtime(const Incident& incident) {
  const auto& needs = incident.hypotheses.front().outcome.needs;
  return needs.size() == 1 && needs.front().name.starts_with("libcudart") && needs.front().failure;
}

// What TensorFlow says at import counts only where the log holds nothing else.
void discount_idle_tensorflow(const Log& log, LogAnalysis& analysis) {
  const Match* at_import = log.fact("idle");
  const auto is_from_import = [&](const Incident& incident) {
    return at_import != nullptr &&
           (incident.at == at_import->begin ||
            (incident.at < at_import->begin && misses_only_runtime(incident)));
  };
  const bool is_idle = tensorflow_is_idle(log);
  const bool log_says_more =
      is_idle || analysis.reaches_gpu ||
      std::ranges::any_of(analysis.incidents, [&](const Incident& incident) {
        return incident.weight != Weight::noise && incident.weight != Weight::warning &&
               incident.weight != Weight::description && !is_from_import(incident);
      });
  if (log_says_more && std::erase_if(analysis.incidents, is_from_import) > 0 && is_idle) {
    analysis.incidents.push_back(noise_incident(log, *at_import, at_import->text("idle")));
  }
  for (Incident& incident : analysis.incidents) {
    if (is_idle && incident.framework == "tensorflow" && incident.weight < Weight::warning) {
      incident.weight = Weight::warning;
    }
  }
}

}  // namespace

LogAnalysis analyse(const std::vector<Passage>& passages) {
  const Log log(passages);
  LogAnalysis analysis;
  analysis.packages = log.packages();
  analysis.reaches_gpu = !log.all("gpu-works").empty();
  std::vector<Incident>& incidents = analysis.incidents;
  incidents.push_back(described_environment(log));
  analysis.description = incidents.back().hypotheses.front();
  add_driver_incidents(log, incidents);
  add_library_incidents(log, incidents);
  add_gpu_incidents(log, incidents);
  for (const char* meaning : {"complaint", "symptom", "echo", "last-word", "warning"}) {
    for (const Match* match : log.first_of_each(meaning)) {
      if (is_reportable(log, *match)) {
        incidents.push_back(incident_of_pattern(log, *match, *match->pattern));
      }
    }
  }
  add_exception(log, analysis);
  add_foreign_copy(log, incidents);
  add_compiler_error(log, analysis);
  add_missing_wheel(log, analysis);
  settle_precedence(log, analysis);
  for (const Match* match : log.first_of_each("noise")) {
    if (incidents.size() == 1 || !match->values.contains("mild")) {
      incidents.push_back(noise_incident(log, *match, match->text("message")));
    }
  }
  discount_idle_tensorflow(log, analysis);
  std::ranges::stable_sort(incidents, {}, [](const Incident& incident) {
    return std::pair(incident.weight, incident.at);
  });
  return analysis;
}

}  // namespace gpuwhy::logs
