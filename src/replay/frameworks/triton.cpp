// Triton brings its own ptxas, and needs the driver and a C compiler from the machine.
#include "replay/build_tools.hpp"
#include "replay/framework.hpp"

namespace gpuwhy::replay {
namespace {

class Triton : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    extension_ = require_extension("triton._C.libtriton");
    return describe_package(package({"triton", "pytorch-triton"}, "triton"));
  }

  void first_use() override {
    if (extension_) {
      process().start_driver(*extension_);
    }
  }

  void later_use() override {
    // Many libraries import Triton for kernels that the program never calls.
    const bool certain = process().program_mentions("triton.jit");
    if (certain || process().chain().size() == 1) {
      require_triton_tools(process(), certain);
    }
  }

 private:
  std::optional<ObjectId> extension_;
};

}  // namespace

std::unique_ptr<Framework> make_triton(Process& process, const Module& module) {
  return std::make_unique<Triton>(process, module);
}

}  // namespace gpuwhy::replay
