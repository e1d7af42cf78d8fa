// bitsandbytes ships one library for each CUDA release, and loads the one for torch's.
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

constexpr const char* kStart = "libbitsandbytes_cuda";

class BitsAndBytes : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    FrameworkUse use = describe_package(package({"bitsandbytes"}, "bitsandbytes"));
    process().import_companion("torch", true);
    const FrameworkUse* torch = process().outcome().framework("torch");
    if (torch == nullptr || !torch->cuda) {
      return use;
    }
    const std::string chosen = process().variable("BNB_CUDA_VERSION");
    const std::string wanted = chosen.empty() ? replaced(torch->cuda->text(), ".", "") : chosen;
    const std::string name =
        library_for(wanted, chosen.empty() && Version::parse(use.version) >= Version{0, 50});
    if (name.empty()) {
      process().object(
          {.code = chosen.empty() ? Code::package_skew : Code::setting_invalid,
           .subject = chosen.empty() ? "bitsandbytes" : "BNB_CUDA_VERSION",
           .message = use.build + " has no " + kStart + wanted + ".so, which " +
                      (chosen.empty() ? torch->build : "BNB_CUDA_VERSION") + " calls for",
           .fixes = {chosen.empty() ? Fix(Replace{"bitsandbytes", "a newer bitsandbytes"})
                                    : SetVariable{"BNB_CUDA_VERSION"}},
           .symptom = "CUDA binary",
           .path = directory()});
      return use;
    }
    const Opened opened = process().open_with_ctypes(join_path(directory(), name));
    if (process().require({.name = name, .symptom = "Could not load bitsandbytes native library"},
                          opened)) {
      process().note_kernels(*opened);
    }
    return use;
  }

 private:
  // The nearest lower minor of the same major comes before the nearest higher one.
  std::string library_for(const std::string& wanted, bool nearest_will_do) {
    const std::string exact = kStart + wanted + ".so";
    std::string best;
    for (const std::string& name : explorer().listing(directory(), kStart + wanted.substr(0, 2))) {
      if (name == exact || (nearest_will_do && (name < exact || best.empty()))) {
        best = name;
      }
    }
    return best;
  }
};

}  // namespace

std::unique_ptr<Framework> make_bitsandbytes(Process& process, const Module& module) {
  return std::make_unique<BitsAndBytes>(process, module);
}

}  // namespace gpuwhy::replay
