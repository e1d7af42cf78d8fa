// conda's part in a plan: the builds that it will choose, and what stays unknown of them.
#pragma once

#include "formats/packaging/manifest_edit.hpp"
#include "plan/conda_choice.hpp"

namespace gpuwhy::repair {

class CondaPlan {
 public:
  // Gives `target` conda's builds. Where there are none to plan, `manifest` is left to say so.
  CondaPlan(Target& target, Manifest& manifest);

  [[nodiscard]] bool is_in_doubt() const { return !choice_.doubt.empty(); }
  [[nodiscard]] const CondaSelection& selection() const { return selection_; }
  // Adds its unknowns, and takes back what was found on builds that conda may not choose.
  // `would_work` is a set of pins that leaves no doubt, if there is one.
  void qualify(const std::vector<Wanted>& wanted, const std::vector<std::string>& would_work,
               Forecast& forecast) const;

 private:
  const Target& target_;

  CondaSelection selection_;
  CondaChoice choice_;
};

}  // namespace gpuwhy::repair
