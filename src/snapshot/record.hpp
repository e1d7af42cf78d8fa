// Before a snapshot is written, runs every query that --from supports, so that it has the answers.
#pragma once

#include "model/explorer.hpp"
#include "util/result.hpp"

namespace gpuwhy {

// Fails where one of `imports` does not exist.
Result<void> record_everything(World& world, Source& source,
                               const std::vector<std::string>& imports);

}  // namespace gpuwhy
