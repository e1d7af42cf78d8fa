// Judges a package that has no start-up in the registry by its files alone.
//
// Whatever its Python code does, a package with kernels needs a driver for the CUDA that built
// them, and a GPU that they were built for. Its files tell both. They do not tell whether the
// program will use the GPU at all, so unless the program shows that, a fault is only a warning.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

struct ImportedPackage {
  std::string name;
  bool is_direct = false;  // The user's own code imports it.
  bool wants_gpu = false;  // That code names the device, or calls one of its GPU functions.
};

// Comes after the frameworks have started.
void judge_by_files(Process& process, const ImportedPackage& package);

}  // namespace gpuwhy::replay
