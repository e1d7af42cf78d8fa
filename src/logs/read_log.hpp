#pragma once

#include "logs/log_reading.hpp"

namespace gpuwhy::logs {

LogAnalysis read_log(const std::vector<Passage>& passages);

}  // namespace gpuwhy::logs
