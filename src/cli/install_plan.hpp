// What `install` shows before it does anything.
#pragma once

#include "cli/install_target.hpp"

namespace gpuwhy::cli {

std::string plan_text(const InstallTarget& target, const std::vector<apply::Wanted>& wanted,
                      report::Terminal terminal);

// --dry-run: what a build would meet as the shell is now, the plan, and the same by hand.
Reply predict_install(const InstallTarget& target, const std::vector<apply::Wanted>& wanted,
                      const Options& options, report::Terminal terminal);

// Says what is to be fetched and asks, unless nothing is. False where the user declines.
Result<bool> provide_toolkit(const apply::ToolkitMaker& toolkit, const Options& options,
                             const Variables& variables);

// An error has one line, and that of a build is several.
std::string say_all_but_last(const std::string& error);

void say_size_of_cache(const Variables& variables);

}  // namespace gpuwhy::cli
