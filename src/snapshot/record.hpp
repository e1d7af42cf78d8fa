// A World holds only what has been asked of it. This asks all that the reader of a snapshot may.
#pragma once

#include "model/explorer.hpp"
#include "util/result.hpp"

namespace gpuwhy::repair {

// Fails where one of `imports` does not exist.
Result<void> record_everything(World& world, Source& source,
                               const std::vector<std::string>& imports);

}  // namespace gpuwhy::repair
