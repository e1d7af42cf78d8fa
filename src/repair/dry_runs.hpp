// Lets the real installer resolve a change, and folds its answer into what is replayed.
//
// uv and pip look only at what they are told to install, and break the rest without a word. Naming
// all that is installed would make them mend conflicts that were there before. So a package is
// named only once an answer would break it. The installer then spares it, or moves it too.
#pragma once

#include <functional>

#include "formats/shell/command_line.hpp"
#include "repair/simulator.hpp"

namespace gpuwhy::repair {

enum class Answered { resolved, refused, cannot_tell, cannot_run };

struct InstallerAnswer {
  Answered how = Answered::resolved;
  std::vector<Move> moves;
  std::string reason;
};

using AskInstaller = std::function<InstallerAnswer(const CommandLine&, Installer)>;

// Changes the trial's packages, which must not have been replayed yet. `world` has all
// requirements.
void resolve_for_real(const World& world, Explorer& present, const AskInstaller& ask, Trial& trial);

}  // namespace gpuwhy::repair
