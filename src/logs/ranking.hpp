// Runs the rules on each reading of a log, and puts the first cause first.
#pragma once

#include <span>

#include "logs/log_reading.hpp"
#include "model/finding.hpp"

namespace gpuwhy::logs {

// One fault, with each cause that it may have, the likeliest first.
using Ranking = std::vector<Finding>;

// `file` is what the quotations name.
std::vector<Ranking> rank_causes(const LogAnalysis& log, const std::string& file);

// Where an environment's own start-ups show one of a fault's causes, that finding takes the place
// of the guesses. Gives what the environment does not bear out.
std::vector<Unknown> join_environment(std::vector<Ranking>& faults, const World& world,
                                      std::span<const Outcome> outcomes);

Diagnosis conclude(const LogAnalysis& log, const std::vector<Ranking>& faults,
                   std::vector<Unknown> unknowns, const std::vector<std::string>& ignored);

}  // namespace gpuwhy::logs
