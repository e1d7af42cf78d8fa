// Replays the start-up of a process that was observed, and compares the two.
#pragma once

#include "model/explorer.hpp"
#include "model/observation.hpp"
#include "util/result.hpp"

namespace gpuwhy::observe {

struct CompareOptions {
  std::vector<std::string> imports;  // --imports
  bool all_loads = false;            // Compare every library, not only NVIDIA's.
  bool ended_well = false;           // So all its imports have run.
};

// The modules of gpuwhy's frameworks whose libraries it has loaded or tried to, in that order.
std::vector<std::string> frameworks_in(const SeenProcess& process);

// A Python that has loaded a framework or one of NVIDIA's libraries.
bool is_gpu_python(const SeenProcess& process);

// The GPU Pythons, most libraries first, without any that another one covers. If there is none, the
// first Python, which may have ended before it loaded anything.
std::vector<SeenProcess*> worth_judging(std::vector<SeenProcess>& processes);

// Returns the start-ups with what was seen instead of what was predicted, for the rules to judge.
// Adds the differences to the observation, and the versions to the process's libraries.
Result<std::vector<Outcome>> replay_and_compare(Explorer& explorer, SeenProcess& process,
                                                const CompareOptions& options,
                                                Observation& observation);

// Notes each difference between the process and its replay, and corrects the replay.
void compare(Explorer& explorer, SeenProcess& process, const CompareOptions& options,
             Outcome& outcome, Observation& observation);

}  // namespace gpuwhy::observe
