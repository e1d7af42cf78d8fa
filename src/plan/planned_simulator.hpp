// Tries a fix on an environment that is still empty, by editing the requirements that make it.
#pragma once

#include "packages/registry.hpp"
#include "plan/conda_choice.hpp"
#include "plan/repin.hpp"
#include "repair/simulator.hpp"

namespace gpuwhy::repair {

struct PlannedTrial : Trial {
  Repin pip;  // Its forecast has given its outcomes and diagnosis to the trial.
  std::vector<CondaSpec> conda;
};

// Whether a finding is one that other requirements should fix. A framework whose CPU build stands
// beside one that has the GPU is left so, unless `all_need_gpu`.
bool calls_for_repin(const Finding& finding, bool all_need_gpu);

class PlannedSimulator : public Simulator {
 public:
  PlannedSimulator(const Target& target, const std::vector<Wanted>& wanted,
                   const CondaSelection& conda, bool all_need_gpu,
                   const std::vector<std::string>& ignored)
      : target_(target),
        wanted_(wanted),
        conda_(conda),
        all_need_gpu_(all_need_gpu),
        ignored_(ignored) {}

  // Each of its trials is a PlannedTrial.
  static const PlannedTrial& planned(const Trial& trial) {
    return static_cast<const PlannedTrial&>(trial);
  }

  [[nodiscard]] Target target_of(const Trial& /*trial*/) const override { return target_; }
  [[nodiscard]] Origin origin_of(const Trial& trial, const std::string& package) const override;
  [[nodiscard]] std::vector<Candidate> own_candidates(const Trial& trial,
                                                      const Finding& finding) const override;

 private:
  TrialPointer run(const Fix& fix) override;
  // False where conda's lines leave nothing to replay yet.
  bool choose_conda_builds(const std::vector<std::string>& pins, Target& target,
                           PlannedTrial& trial) const;
  [[nodiscard]] bool is_from_conda(const registry::Entry& entry) const;

  const Target& target_;
  const std::vector<Wanted>& wanted_;
  const CondaSelection& conda_;
  bool all_need_gpu_;
  const std::vector<std::string>& ignored_;
};

}  // namespace gpuwhy::repair
