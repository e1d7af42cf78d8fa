// The search for the smallest change that comes out clean. It serves `check`, `run`, `fix` and
// `plan`.
//
// A rule only knows what usually helps: "put this directory first", "a build for CUDA 12". Whether
// it helps here depends on everything else in the process. Another cuDNN for one framework may be
// too new for the next, and a fault that stops the start-up hides those behind it. So advice is
// never passed on as it is. It is made concrete, as candidates, and each is tried by a replay.
//
// A trial is clean when the faults in question are gone, no other has come or become graver, and
// nothing decisive has gone out of sight. A trial that is not clean has a next fault, with advice
// of its own, and that becomes a further step of the same fix. That gives a tree, which is walked
// depth first:
//
//     library-too-old
//       take /opt/cuda/lib64 out of LD_LIBRARY_PATH      now library-missing
//         install nvidia-cudnn-cu12>=8.9,<9              clean: a fix of two steps
//       another release of the framework                 a last resort, so not tried
//
// Three things keep the tree small. A step that leaves its own fault as it was is a dead end. A
// framework is replaced at most once on a path, since a second release of it is a sibling of the
// first and not a step after it. And there is a budget of replays, of which each branch may spend
// half of what is left, so that a hopeless first idea cannot starve the others. A search that runs
// out has not shown that there is no fix, and says so.
//
// A change of packages that would break another package is not replayed at all (blockers.hpp).
// Where the real installer may be asked, it gets the chance to move that package too, and it has a
// say on every change that comes out clean (dry_runs.hpp).
//
// The search knows neither pip nor conda, nor whether the environment exists. A Simulator does.
#pragma once

#include <functional>

#include "repair/simulator.hpp"

namespace gpuwhy::repair {

inline constexpr int kReplayBudget = 128;

enum class Reach { launch, packages_too };

struct SearchScope {
  const Finding* fault = nullptr;  // One of the start's. Null for all of them at once.
  Reach reach = Reach::packages_too;
  bool may_replace_frameworks = true;
  std::optional<int> cuda{};  // The major that every framework must end up on.
  int budget = kReplayBudget;
  // A directory may hold other libraries, which the program loads later. Whoever takes it out of
  // LD_LIBRARY_PATH by hand knows that, but `run` would do it unasked.
  bool drops_directories_last = false;
};

struct Attempt {
  Fix fix;  // With all that came before it.
  TrialPointer trial;
  const Fix* advice = nullptr;  // As in its Candidate.
  // What makes its variables last. That takes many replays, so it is sought only once.
  std::optional<Hook> hook{};
  bool was_hook_sought = false;
};

struct SearchResult {
  std::vector<Attempt> found;  // The best first.
  // A recording or the catalogue lacks what it takes to replay these.
  std::vector<Attempt> untried;
  std::vector<const Fix*> refuted;
  // The first change of variables that fixed the fault but met another, and that other.
  std::optional<std::pair<Fix, Finding>> dead_end;
  std::vector<Blocker> blockers;  // Of the first change of packages that had any.

  bool ran_out = false;
};

// It ends early at a safe fix that `will_do`.
SearchResult search(Simulator& simulator, const Attempt& start, const SearchScope& scope,
                    const std::function<bool(Attempt&)>& will_do = {});

// What `after` finds that `before` did not, or not as gravely. Null where there is nothing.
const Finding* first_new_fault(const Trial& before, const Trial& after);

// What to say of a search that ran out without a fix.
Unknown out_of_budget(const Finding& finding);

// Such as "CUDA 11 and 12". Empty where `after` mixes nothing that `before` did not.
std::string newly_mixed(const Trial& before, const Trial& after);

}  // namespace gpuwhy::repair
