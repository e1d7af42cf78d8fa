// What the installed jaxlib and its CUDA plugin were built for.
#pragma once

#include "model/tables.hpp"
#include "replay/process.hpp"

namespace gpuwhy::replay {

struct JaxBuild {
  Version jax;
  Version jaxlib;
  std::string label;  // Such as "jaxlib 0.4.13+cuda12.cudnn89".
  std::string jaxlib_directory;
  bool from_conda = false;

  // The package with the GPU kernels: "jax_cuda12_plugin" or "jaxlib.cuda". Empty in a CPU build.
  std::string kernels;
  std::string plugin_directory;  // Empty in a monolithic build.

  std::optional<Version> cuda;
  std::optional<Version> cudnn;
  Confidence cudnn_confidence = Confidence::certain;
  std::map<std::string, Version> libraries;  // The others' versions, by family.
  // conda-forge's builds from 0.5 open "libcudnn.so" where others open "libcudnn.so.9".
  bool opens_unversioned = false;

  [[nodiscard]] bool is_plugin() const { return !plugin_directory.empty(); }
  [[nodiscard]] std::string name_of(std::string_view family) const;
};

// Absent where there is no jaxlib.
std::optional<JaxBuild> read_jax_build(Process& process, const std::string& jax_directory);

// Objects where jax, jaxlib and the plugin are not releases that go together.
void check_jax_parts(Process& process, const JaxBuild& build, const std::string& jax_directory);

// The toolkit directory that JAX picks at import and hands to XLA. Empty where it finds none.
std::string preferred_toolkit(Process& process, const JaxBuild& build);

void take_pool(Process& process, const JaxBuild& build);

}  // namespace gpuwhy::replay
