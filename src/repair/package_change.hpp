// What an installer would do to an environment that exists, to grant a fix's wishes.
#pragma once

#include "catalogue/resolver.hpp"
#include "model/change.hpp"

namespace gpuwhy::repair {

struct PackageChange {
  // For the installers, in the order in which they are run.
  std::vector<std::string> remove;
  std::vector<std::string> conda;
  std::vector<std::string> conda_again;
  std::vector<std::string> install;  // Pinned to what was replayed.
  std::vector<std::string> bounds;   // The same as a project's manifest should have them.
  std::vector<std::string> options;  // For the indexes that they come from.
  std::vector<std::string> reinstall;

  // For the replay. NVIDIA's wheels stand in for conda's packages, which hold the same files.
  std::vector<const catalogue::Release*> arriving;
  std::vector<const catalogue::Release*> arriving_by_conda;
  bool is_in_catalogue = true;

  [[nodiscard]] bool empty() const {
    return remove.empty() && conda.empty() && conda_again.empty() && install.empty() &&
           reinstall.empty();
  }
};

catalogue::Platform platform_of(const World& world);

// The environment's site-packages, or the user's own where that is where the frameworks are.
std::string install_site(const World& world);
// The wheel of this name in that folder, unless conda put it there.
const Package* installed_wheel(const World& world, std::string_view name);

// Absent where this Python cannot install them beside what stays. `cuda` is the major that conda's
// packages are for.
std::optional<PackageChange> change_for(const World& world, PackageWishes wishes, int cuda);

}  // namespace gpuwhy::repair
