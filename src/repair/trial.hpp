// A fix is an edit of the World, and is tried by replaying the World so edited.
#pragma once

#include "model/finding.hpp"
#include "repair/edited_source.hpp"

namespace gpuwhy::repair {

// The source and the explorer refer to the World, so it may not move.
struct Trial {
  World world;
  PackageChange packages;
  std::unique_ptr<EditedSource> source;
  std::unique_ptr<Explorer> explorer;
  std::vector<Outcome> outcomes;
  Diagnosis diagnosis;
  bool is_known = true;  // Neither a recording nor the catalogue lacked what the replay needed.

  // The finding with the same code and subject, or null.
  [[nodiscard]] const Finding* finding_like(const Finding& other) const;
  [[nodiscard]] const FrameworkUse* framework(std::string_view name) const;
  [[nodiscard]] const Driver* driver() const;
};
using TrialPointer = std::shared_ptr<const Trial>;

class Simulator {
 public:
  // `source` is null for a recording. What the trials read is added to the World's facts.
  Simulator(World& world, Source* source, std::vector<std::string> imports,
            std::vector<std::string> ignored);

  [[nodiscard]] const World& world() const { return bare_; }
  [[nodiscard]] const std::vector<std::string>& imports() const { return imports_; }
  Explorer& explorer() { return present_; }

  // Null where one of the imports does not exist.
  const TrialPointer& as_it_is();
  // Null where the fix's packages cannot be installed.
  TrialPointer replay(const Fix& fix, const std::optional<Hook>& hook = {});
  // Whether a change of the environment breaks a framework that this program does not use.
  bool harms_others(const Fix& fix, const std::optional<Hook>& hook = {});

 private:
  TrialPointer replay(const Fix& fix, const std::optional<Hook>& hook, bool surveys);

  Explorer present_;
  World bare_;  // Without its facts.
  std::vector<std::string> imports_;
  std::vector<std::string> ignored_;
  TrialPointer as_it_is_;
  TrialPointer survey_;
};

}  // namespace gpuwhy::repair
