// One start-up step of a package. data/packages/README.md explains each verb and option.
#pragma once

#include <string>
#include <vector>

#include "util/version.hpp"

namespace gpuwhy::registry {

struct Step {
  enum class Verb {
    only_one_of,
    cuda_from_file,
    cuda_from_requirement,
    cuda_from_links,
    cuda_from_mention,
    import,
    import_numpy,
    extension,
    caller,
    search,
    open,
    preload_wheels,
    load,
    load_for_cuda,
    driver,
    cudnn,
    triton_tools,
    extension_tools,
    load_any,
    needs_module,
    egl,
    vulkan,
    leave_gpu
  };
  Verb verb = Verb::driver;
  std::vector<std::string> values;

  VersionRange releases;
  std::string if_set;
  std::string if_mentioned;
  std::vector<std::string> if_used;
  std::string unless_module;

  std::string symptom;
  std::string only_for;
  std::string file;
  std::string after;
  std::string variable;
  std::vector<std::string> install;
  bool if_gpu_build = false;
  bool optional = false;
  bool global = false;
  bool nearest = false;
  bool tells_cuda = false;
};

}  // namespace gpuwhy::registry
