// The environment that `install` adds to, and what a build for it is given.
#pragma once

#include "apply/toolkit.hpp"
#include "apply/wheel_finder.hpp"
#include "cli/examination.hpp"
#include "inventory/build_room.hpp"

namespace gpuwhy::cli {

class InstallTarget {
 public:
  InstallTarget(inventory::Inventory& inventory, const Variables& variables);

  // Fails for a directory with nothing to build, and for text that is no requirement.
  Result<apply::Wanted> read_argument(const std::string& text);

  [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }
  // As the user's own shell would make it.
  [[nodiscard]] const Build& build() const { return build_; }
  [[nodiscard]] const apply::ToolkitMaker& toolkit() const { return *toolkit_; }
  [[nodiscard]] const World& world() const { return explorer_.world(); }
  // That which extensions are built on. Its name is empty where none is installed.
  [[nodiscard]] const FrameworkUse& framework() const { return framework_; }
  [[nodiscard]] const CommandLine& installer() const { return installer_; }
  [[nodiscard]] const inventory::BuildRoom& room() const { return room_; }

  // Why no CUDA code can be built here. Empty where it can.
  [[nodiscard]] std::string obstacle() const;
  // The GPUs, the jobs and the package's own switches.
  [[nodiscard]] Variables build_variables(const apply::Wanted& wanted) const;
  // Keeps the framework, NVIDIA's wheels and conda's packages, and all that others require.
  std::string constraints(const std::vector<apply::Wanted>& wanted);
  std::vector<Variables> placeholders();
  // Completes "it ...". Empty where the files fit, which are relative to `directory`.
  std::string misfit_of(const std::string& directory, const std::vector<std::string>& files);

 private:
  void replay_start_up();
  [[nodiscard]] Version cuda_without_framework() const;
  Result<apply::Wanted> as_installed(apply::Wanted wanted, const Package& installed);

  Explorer explorer_;
  Variables launch_;
  std::vector<Outcome> outcomes_;
  FrameworkUse framework_;
  std::optional<Driver> driver_;
  Build build_;
  CommandLine installer_;
  inventory::BuildRoom room_;
  std::optional<apply::ToolkitMaker> toolkit_;
};

}  // namespace gpuwhy::cli
