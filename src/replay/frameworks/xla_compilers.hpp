// How XLA, inside JAX or TensorFlow, finds ptxas, nvlink and libdevice.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

struct Xla {
  std::string framework;
  std::string title;
  Version jaxlib;  // The tables date XLA by the jaxlib that has it.
  int cuda_major = 0;
  bool from_conda = false;
  ObjectId library = 0;    // The one that holds the compiler.
  std::string toolkit{};   // The directory that the framework hands to XLA, if any.
  std::string only_for{};  // As for a Need.
};

void choose_ptxas(Process& process, const Xla& xla);
void require_libdevice(Process& process, const Xla& xla);

}  // namespace gpuwhy::replay
