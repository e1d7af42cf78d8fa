// Turns matches into incidents: step 2 of analysis.hpp.
#pragma once

#include "logs/log.hpp"
#include "model/tables.hpp"

namespace gpuwhy::logs {

// described_environment.cpp: the packages and the hardware that the log names.
Incident described_environment(const Log& log);
// Holds the incident's framework, and nothing that a rule would judge.
Hypothesis begin_hypothesis(const Log& log, const Incident& incident);
std::optional<Version> cuda_of(const Log& log, const std::string& framework);
std::optional<Version> cuda_of_driver(const Log& log);
Gpu gpu_of(const Log& log);

// causes.cpp: what a message may mean.
struct Claim {
  std::vector<Code> causes;  // The likeliest first.
  std::string message;
  std::vector<std::string> remedies{};  // For the first of the causes. See remedies.hpp.
};
// Adds a hypothesis for each cause, in this order.
void add_hypotheses(const Log& log, const Match& match, const Claim& claim, Incident& incident);
// The same, after the rest of the log has ruled some causes out and reordered the others.
Incident incident_of_claim(const Log& log, const Match& match, Claim claim,
                           Incident::Weight weight);
// For a pattern that lists its own causes.
Incident incident_of_pattern(const Log& log, const Match& match, const Pattern& pattern);
// Null where the match names none of NVIDIA's libraries.
const tables::Family* family_named(const Match& match);

void add_library_incidents(const Log& log, std::vector<Incident>& incidents);
void add_driver_incidents(const Log& log, std::vector<Incident>& incidents);
void add_gpu_incidents(const Log& log, std::vector<Incident>& incidents);
bool mentions_gpu(const Match& exception);
void add_exception(const Log& log, LogAnalysis& analysis);
void add_compiler_error(const Log& log, LogAnalysis& analysis);
void add_foreign_copy(const Log& log, std::vector<Incident>& incidents);
void add_missing_wheel(const Log& log, LogAnalysis& analysis);
// No progress, and no harmless message but the notices that any start prints.
bool shows_only_start(const Log& log);
void add_error_line(const Log& log, LogAnalysis& analysis);
// precedence.cpp: lowers the weight of what follows from another error, and adds what counts only
// in the absence of one.
void settle_precedence(const Log& log, LogAnalysis& analysis);

bool is_part_of_driver(std::string_view library);

}  // namespace gpuwhy::logs
