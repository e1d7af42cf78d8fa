// Keeps the edits whose replay comes out clean: the fault is gone, and no other has come.
#pragma once

#include "repair/candidates.hpp"

#include <functional>

namespace gpuwhy::repair {

enum class Reach { launch, packages_too };

struct Cure {
  Fix fix;  // With all that came before it.
  TrialPointer trial;
  const Fix* advice = nullptr;  // As in its Candidate.
  // What makes its variables last. That takes many replays, so it is sought only once.
  std::optional<Hook> hook{};
  bool was_hook_sought = false;
};

struct Cures {
  std::vector<Cure> found;  // The best first.
  // A recording or the catalogue lacks what it takes to replay these.
  std::vector<Cure> untried;
  std::vector<const Fix*> refuted;
  // The first change of variables that cured it but met another fault, and that fault.
  std::optional<std::pair<std::string, Finding>> dead_end;
};

// `finding` is one of those of `start.trial`. The search ends at a safe cure that `will_do`.
Cures find_cures(Simulator& simulator, const Cure& start, const Finding& finding, Reach reach,
                 const std::function<bool(Cure&)>& will_do = {});

// What `after` finds that `before` did not, or not as gravely. Null where there is nothing.
const Finding* first_new_fault(const Trial& before, const Trial& after);

inline bool is_safe(const Fix& fix) {
  return fix.confidence != Confidence::possible && !fix.takes_gpu_away;
}

}  // namespace gpuwhy::repair
