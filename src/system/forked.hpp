// Does work of gpuwhy's own in a copy of this process, so that this one outlives whatever it meets.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "util/result.hpp"

namespace gpuwhy::system {

// `reply` ends the copy with an answer, and may be called from any of its threads.
using ForkedWork = std::function<void(const std::function<void(const std::string&)>& reply)>;

// A failure completes "it ...".
Result<std::string> answer_of_copy(const ForkedWork& work, std::chrono::milliseconds timeout);

}  // namespace gpuwhy::system
