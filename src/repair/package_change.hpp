// What an installer would do to an environment that exists, to meet a fix's request.
#pragma once

#include "formats/packaging/dry_run.hpp"
#include "model/explorer.hpp"
#include "model/fix.hpp"
#include "repair/conda_change.hpp"
#include "repair/installed.hpp"

namespace gpuwhy::repair {

// An installed package that a change would break, or the installer's refusal.
struct Blocker {
  std::string package;  // Empty for a refusal.
  std::string reason;
  std::string requirement{};  // The one that would no longer be met, if that is the reason.
  std::string metadata{};
};

struct PackageChange {
  // For the installers, in the order in which they are run.
  std::vector<std::string> remove;
  std::vector<std::string> conda_remove;
  std::vector<std::string> conda;
  std::vector<std::string> conda_again;
  std::vector<std::string> install;  // Pinned to what was replayed.
  std::vector<std::string> bounds;   // The same as a project's manifest should have them.
  std::vector<std::string> options;  // For the indexes that they come from.
  std::vector<std::string> reinstall;

  std::string side_effect;
  bool takes_gpu_away = false;

  // For the replay.
  std::vector<const catalogue::Build*> arriving;
  catalogue::Builds conda_builds;
  std::vector<std::string> conda_dropped;
  // Where the catalogue lacks conda's builds, wheels that hold the same files stand in for them.
  std::vector<const catalogue::Build*> stand_ins;
  bool is_in_catalogue = true;
  std::vector<Move> moves;  // All that the real installer would do, once it has been asked.
  std::vector<Blocker> blockers;

  [[nodiscard]] bool uses_conda() const {
    return !(conda_remove.empty() && conda.empty() && conda_again.empty());
  }
  [[nodiscard]] bool empty() const {
    return !uses_conda() && remove.empty() && install.empty() && reinstall.empty();
  }
};

struct CudaInUse {
  int major = 0;                     // That which conda's packages are for.
  std::optional<Version> supported;  // By the driver.
};

// Absent where this Python cannot install them. `world` has all the requirements, and `present`
// sees its files. Packages of the catalogue follow where they must; any others become blockers.
std::optional<PackageChange> change_for(const World& world, Explorer& present,
                                        const PackageRequest& request, const CudaInUse& cuda);

}  // namespace gpuwhy::repair
