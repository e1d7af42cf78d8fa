#pragma once

#include "model/observation.hpp"
#include "util/result.hpp"

namespace gpuwhy::observe {

// Reads the records of system/trace_record.hpp: one process for each exec and each fork, in order.
Result<std::vector<SeenProcess>> read_trace(const std::string& path);

}  // namespace gpuwhy::observe
