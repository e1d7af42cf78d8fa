// What has to be on the machine for code that is compiled while the program runs.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Triton compiles a small C extension before its first kernel. `certain` says whether the program
// is known to get that far.
void require_triton_tools(Process& process, bool certain);

// torch.utils.cpp_extension needs an nvcc of torch's own CUDA major, and a g++ that nvcc accepts.
void require_extension_tools(Process& process, const Version& cuda);

}  // namespace gpuwhy::replay
