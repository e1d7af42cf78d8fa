// What conda would do to an environment that exists: install what it is asked for, keep all else
// that can stay, and move the rest to builds that fit.
#pragma once

#include "packages/conda_solver.hpp"

namespace gpuwhy::repair {

struct CondaChange {
  catalogue::Builds arriving;
  std::vector<std::string> pins;     // Of those that decide the replay, for the command.
  std::vector<std::string> removed;  // By a command of their own, before that.
  std::vector<std::string> dropped;  // By the solver, since no build of them fits any more.
  std::string side_effect;           // On another framework.
  bool takes_gpu_away = false;       // From that one.
};

// Whether the catalogue's builds are the ones that conda would choose from here.
bool takes_conda_forge(const World& world);

// `cuda` is the newest that the driver supports. Absent where the catalogue lacks the files of what
// is `asked` for, or has no builds of it that fit beside what must stay.
std::optional<CondaChange> change_by_conda(const World& world, const std::vector<CondaSpec>& asked,
                                           const std::optional<Version>& cuda);

}  // namespace gpuwhy::repair
