#include "packages/registry.hpp"
#include "replay/frameworks/jax_build.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::behaves;

std::string imported_toolkit(Process& process, const JaxBuild& build) {
  const bool knows_cuda_13 = build.jax >= Version{0, 7, 2};
  const Module* module = knows_cuda_13 ? process.modules().find("nvidia.cu13") : nullptr;
  module = module != nullptr ? module : process.modules().find("nvidia.cuda_nvcc");
  if (module == nullptr || module->directories.empty()) {
    return "";
  }
  if (module->kind == Module::Kind::namespace_package &&
      behaves("jax.toolkit-needs-init-file", build.jax)) {
    process.add_problem(
        {.subject = "jax",
         .message = "jax 0.4.35 cannot be imported beside this nvidia-cuda-nvcc-cu12, "
                    "which has no __init__.py",
         .fixes = {Replace{"jax",
                           "jax 0.4.36 or later, with the jaxlib and plugin that it asks for"}},
         .symptom = "expected str, bytes or os.PathLike object, not NoneType",
         .path = module->directories.front()});
    process.crash();
  }
  for (const std::string& directory : module->directories) {
    if (module->kind != Module::Kind::namespace_package ||
        process.explorer().is_file(directory + "/bin/ptxas")) {
      return directory;
    }
  }
  return "None";  // As JAX writes it; it still displaces --xla_gpu_cuda_data_dir.
}

}  // namespace

std::string preferred_toolkit(Process& process, const JaxBuild& build) {
  if (behaves("jax.toolkit-imported", build.jax)) {
    const auto root = optional_value(process.variables(), "CUDA_ROOT");
    return root ? *root : imported_toolkit(process, build);
  }
  std::string wheel = parent_of(build.jaxlib_directory) + "/nvidia/cuda_nvcc";
  if (behaves("jax.toolkit-beside-jaxlib", build.jax) && process.explorer().is_directory(wheel)) {
    return wheel;
  }
  const std::string own = build.jaxlib_directory + "/cuda";
  return behaves("jax.toolkit-in-jaxlib", build.jax) && process.explorer().is_directory(own) ? own
                                                                                             : "";
}

}  // namespace gpuwhy::replay
