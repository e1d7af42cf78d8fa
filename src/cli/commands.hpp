#pragma once

#include "cli/options.hpp"

namespace gpuwhy::cli {

Result<Reply> run_command(const Options& options);

}  // namespace gpuwhy::cli
