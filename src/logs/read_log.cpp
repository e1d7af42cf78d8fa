#include "logs/read_log.hpp"

#include "logs/incidents.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

Incident noise(const Log& log, const Match& match, const std::string& why) {
  Incident incident = weigh(log, match, {{Code::harmless_message}, why}, Weight::noise);
  incident.weight = Weight::noise;
  return incident;
}

// Other frameworks' programs import TensorFlow for its data sets and TensorBoard.
bool tensorflow_stands_by(const Log& log) {
  const auto is_another = [](const std::string& name) {
    return name != "tensorflow" && replay::framework_kind(name) != nullptr;
  };
  const auto& frames = log.all("frame");
  return std::ranges::any_of(log.packages(), is_another) &&
         frames.back()->text("name") != "tensorflow" && frames.back()->text("name") != "keras";
}

bool counts(const Log& log, const Match& match) {
  // The longer message is the more exact one.
  const bool is_part_of_another = std::ranges::any_of(
      log.firsts("complaint"),
      [&](const Match* other) { return other->begin < match.begin && match.begin < other->end; });
  const Match* noise = log.last_before(match, "noise", 0);
  const bool says_no_gpu =
      match.pattern->means != "complaint" && has(match.pattern->causes, Code::driver_missing);
  return !is_part_of_another && (noise == nullptr || noise->end < match.end) &&
         (!says_no_gpu || log.all("gpu-works").empty());
}

bool misses_only_runtime(const Incident& incident) {
  const auto& needs = incident.hypotheses.front().outcome.needs;
  return needs.size() == 1 && needs.front().name.starts_with("libcudart") && needs.front().failure;
}

// What TensorFlow says at import counts only where the log holds nothing else.
void weigh_tensorflow(const Log& log, LogAnalysis& reading) {
  const Match* at_import = log.fact("idle");
  const auto is_from_import = [&](const Incident& incident) {
    return at_import != nullptr &&
           (incident.at == at_import->begin ||
            (incident.at < at_import->begin && misses_only_runtime(incident)));
  };
  const bool stands_by = tensorflow_stands_by(log);
  const bool has_more =
      stands_by || reading.reaches_gpu ||
      std::ranges::any_of(reading.incidents, [&](const Incident& incident) {
        return incident.weight != Weight::noise && incident.weight != Weight::warning &&
               incident.weight != Weight::description && !is_from_import(incident);
      });
  if (has_more && std::erase_if(reading.incidents, is_from_import) > 0 && stands_by) {
    reading.incidents.push_back(noise(log, *at_import, at_import->text("idle")));
  }
  for (Incident& incident : reading.incidents) {
    if (stands_by && incident.framework == "tensorflow" && incident.weight < Weight::warning) {
      incident.weight = Weight::warning;
    }
  }
}

}  // namespace

LogAnalysis read_log(const std::vector<Passage>& passages) {
  const Log log(passages);
  LogAnalysis reading;
  reading.packages = log.packages();
  reading.reaches_gpu = !log.all("gpu-works").empty();
  std::vector<Incident>& incidents = reading.incidents;
  incidents.push_back(describe_set_up(log));
  reading.description = incidents.back().hypotheses.front();
  add_driver_incidents(log, incidents);
  add_library_incidents(log, incidents);
  add_gpu_incidents(log, incidents);
  for (const char* meaning : {"complaint", "symptom", "echo", "last-word", "warning"}) {
    for (const Match* match : log.firsts(meaning)) {
      if (counts(log, *match)) {
        incidents.push_back(incident_of_pattern(log, *match, *match->pattern));
      }
    }
  }
  add_exception(log, reading);
  for (const Match* match : log.firsts("noise")) {
    if (incidents.size() == 1 || !match->values.contains("mild")) {
      incidents.push_back(noise(log, *match, match->text("message")));
    }
  }
  weigh_tensorflow(log, reading);
  std::ranges::stable_sort(incidents, {}, [](const Incident& incident) {
    return std::pair(incident.weight, incident.at);
  });
  return reading;
}

}  // namespace gpuwhy::logs
