// CTranslate2 opens cuBLAS by name when a model first runs, and preloads nothing. Some wheels hold
// a renamed front of cuDNN without its parts, which that front then seeks by name too.
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

class CTranslate2 : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    FrameworkUse use = describe_package(package({"ctranslate2"}, "ctranslate2"));
    if (require_extension("ctranslate2._ext")) {
      core_ = process().loader().find_by_file_name("libctranslate2");
    }
    for (const int major : {12, 13, 11}) {
      if (core_ && !use.cuda &&
          explorer().mentions(process().real_path(*core_), cublas_name(major))) {
        use.cuda = Version{major};
      }
    }
    use.cpu_only = core_ && !use.cuda;
    cuda_ = use.cuda;
    // Its converters import torch where there is one, and torch's libraries then serve it too.
    if (!registry::behaves("ctranslate2.imports-torch-lazily",
                           Version::parse(use.version).value_or(Version()))) {
      process().import_companion("torch", false);
    }
    return use;
  }

  void first_use() override {
    if (cuda_) {
      process().start_driver(*core_);
    }
  }

  void later_use() override {
    if (!cuda_) {
      return;
    }
    const std::string cublas = cublas_name(cuda_->part(0));
    process().require(
        {.name = cublas, .symptom = "Library " + cublas + " is not found or cannot be loaded"},
        process().open(cublas, *core_));
    if (const auto name = linked_cudnn(process(), "libctranslate2")) {
      const Opened front = process().open(*name, *core_);
      if (require_cudnn(process(), {.name = *name}, front)) {
        require_cudnn_parts(process(), front);
      }
    }
  }

 private:
  static std::string cublas_name(int major) { return "libcublas.so." + std::to_string(major); }

  std::optional<ObjectId> core_;
  std::optional<Version> cuda_;
};

}  // namespace

std::unique_ptr<Framework> make_ctranslate2(Process& process, const Module& module) {
  return std::make_unique<CTranslate2>(process, module);
}

}  // namespace gpuwhy::replay
