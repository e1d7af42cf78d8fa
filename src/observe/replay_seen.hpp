// Replays the start-up of a process that was really seen, and holds the two against each other.
#pragma once

#include "model/explorer.hpp"
#include "model/observation.hpp"
#include "util/result.hpp"

namespace gpuwhy::observe {

struct Following {
  std::vector<std::string> imports;  // --imports
  bool all_loads = false;            // Compare every library, not only NVIDIA's.
  bool ended_well = false;           // So all its imports have run.
};

// The modules of gpuwhy's frameworks whose libraries it has loaded or tried to, in that order.
std::vector<std::string> frameworks_in(const SeenProcess& process);

// A Python that has loaded a framework or one of NVIDIA's libraries.
bool is_gpu_python(const SeenProcess& process);

// Those, the one that came furthest first, without any that another stands for. Where there is
// none, the first Python may still have been about to be one.
std::vector<SeenProcess*> worth_judging(std::vector<SeenProcess>& processes);

// Gives the start-ups with what was seen in place of what was predicted, for the rules to judge.
// Adds the differences to the observation, and the versions to the process's libraries.
Result<std::vector<Outcome>> follow(Explorer& explorer, SeenProcess& process,
                                    const Following& following, Observation& observation);

}  // namespace gpuwhy::observe
