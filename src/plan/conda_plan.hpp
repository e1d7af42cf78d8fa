// conda's part in a plan: its repair as a fix, and what stays unknown of it.
#pragma once

#include "formats/packaging/manifest_edit.hpp"
#include "repair/conda_choice.hpp"

namespace gpuwhy::repair {

struct CondaRepair {
  Fix fix;
  Result<std::vector<EditedFile>> edited;
};

class CondaPlan {
 public:
  // Gives `target` conda's builds. Where there are none to plan, `manifest` is left to say so.
  CondaPlan(Target& target, Manifest& manifest);

  [[nodiscard]] bool has_framework() const { return selection_.names_framework(); }
  [[nodiscard]] bool is_in_doubt() const { return !choice_.doubt.empty(); }
  [[nodiscard]] const std::vector<std::string>& others() const { return selection_.others; }

  // `wanted` is the pip section.
  [[nodiscard]] std::optional<CondaRepair> repair(const std::vector<Wanted>& wanted) const;
  // Adds its unknowns, and takes back what was found on builds that conda may not choose.
  void qualify(const std::vector<Wanted>& wanted, Forecast& forecast) const;

 private:
  const Target& target_;
  const Manifest& manifest_;
  CondaSelection selection_;
  CondaChoice choice_;
};

}  // namespace gpuwhy::repair
