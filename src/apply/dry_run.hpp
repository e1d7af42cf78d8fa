// Asks the real installer what a command would do, without doing it.
#pragma once

#include "repair/dry_runs.hpp"

namespace gpuwhy::apply {

// `command` installs packages with uv, pip or conda.
repair::InstallerAnswer dry_run(CommandLine command, Installer installer,
                                const Variables& variables);

}  // namespace gpuwhy::apply
