// The parts of the reasoning about a log. read_log.cpp puts them together.
#pragma once

#include "logs/log.hpp"
#include "model/tables.hpp"

namespace gpuwhy::logs {

// description.cpp: the packages and the hardware that the log names.
Incident describe_set_up(const Log& log);
// Holds the lead's framework, and nothing that a rule would judge.
Hypothesis begin_hypothesis(const Log& log, const Incident& incident);
std::optional<Version> cuda_of(const Log& log, const std::string& framework);
std::optional<Version> cuda_of_driver(const Log& log);
Gpu gpu_of(const Log& log);

// guesses.cpp
struct Claim {
  std::vector<Code> causes;  // Codes, the likeliest first.
  std::string message;
  std::string remedy{};  // For the first of the causes.
};
// Adds a reading for each cause, in this order.
void add_hypotheses(const Log& log, const Match& match, const Claim& claim, Incident& incident);
// The same, after the rest of the log has ruled some causes out and reordered the others.
Incident weigh(const Log& log, const Match& match, Claim claim, Incident::Weight weight);
// For a sign that brings its own claim.
Incident incident_of_pattern(const Log& log, const Match& match, const Pattern& pattern);
// Null where the sighting names none of NVIDIA's libraries.
const tables::Family* family_named(const Match& match);

void add_library_incidents(const Log& log, std::vector<Incident>& incidents);
void add_driver_incidents(const Log& log, std::vector<Incident>& incidents);
void add_gpu_incidents(const Log& log, std::vector<Incident>& incidents);
void add_exception(const Log& log, LogAnalysis& reading);

bool is_part_of_driver(std::string_view library);

}  // namespace gpuwhy::logs
