// Joins what a traced command printed with what its processes loaded.
#pragma once

#include "inventory/inventory.hpp"
#include "logs/analysis.hpp"
#include "model/finding.hpp"
#include "model/observation.hpp"

namespace gpuwhy::cli {

// One process's World, and its start-up as it was seen.
struct Judged {
  inventory::Inventory inventory;
  std::vector<Outcome> outcomes;
};

struct TracedRun {
  const Observation& seen;
  const std::vector<Judged>& judged;
  logs::LogAnalysis log;
  bool errors_were_read = false;
  std::vector<Unknown> unknowns;
};

Diagnosis diagnose_run(const TracedRun& run, const std::vector<std::string>& ignored);

}  // namespace gpuwhy::cli
