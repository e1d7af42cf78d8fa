#pragma once

#include "cli/options.hpp"

namespace gpuwhy::cli {

// Fails where -o would overwrite a file of the user's, as in the slip `gpuwhy snapshot -o
// train.py`.
Result<void> check_output_file(const Options& options);

}  // namespace gpuwhy::cli
