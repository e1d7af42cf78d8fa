// From version 8, libcudnn.so is a thin front that opens its parts by name when they are first
// used. Those searches follow the front's own RUNPATH, after LD_LIBRARY_PATH, so the parts may come
// from another release. The version that a program is told is that of the first part.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Replays the first call into the cuDNN at `front`, and judges the version that it reports.
bool require_cudnn(Process& process, Need need, const Opened& front);

// The name of the cuDNN that a loaded library, whose file name starts like this, is linked with.
std::optional<std::string> linked_cudnn(Process& process, std::string_view start);

// The parts that a convolution needs.
void require_cudnn_parts(Process& process, const Opened& front);

}  // namespace gpuwhy::replay
