// Judges the packages that have no start-up in the registry by their files.
//
// Whatever its Python code does, a package with kernels needs a driver for the CUDA that built
// them, and a GPU that they were built for. Its files tell both. They do not tell whether the
// program will use the GPU at all, so unless the program shows that, a fault is only a warning.
#pragma once

#include "replay/preloads.hpp"
#include "replay/process.hpp"

namespace gpuwhy::replay {

struct ImportedPackage {
  std::vector<std::string> places;  // Its directory or its one file. A namespace has several.
  bool is_direct = false;           // The user's own code imports it.
  bool is_needed = false;           // Some import of it is not guarded.
  bool is_called_for_gpu = false;   // That code calls one of its GPU functions.
  bool needs_kernels = false;       // It imports an extension module with kernels, and not guarded.
};

// Comes after the frameworks have started. `asks_for_cuda`: the user's code names the device.
void judge_by_files(Process& process, Preloads& preloads, const Table<ImportedPackage>& packages,
                    bool asks_for_cuda);

// The top-level modules of the installed packages that this would find something to judge in.
std::vector<std::string> installed_gpu_packages(Explorer& explorer);

}  // namespace gpuwhy::replay
