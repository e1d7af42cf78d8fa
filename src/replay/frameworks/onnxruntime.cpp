// ONNX Runtime loads its CUDA provider when a model is opened, and goes on with the CPU if that
// fails. The provider links its libraries and has no RPATH, so it misses NVIDIA's wheels unless
// torch or preload_dlls() has loaded them.
#include "model/tables.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

class OnnxRuntime : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    FrameworkUse use = describe_package(package({"onnxruntime-gpu", "onnxruntime"}, "onnxruntime"));
    // The CPU package overwrites the extension, and leaves the provider's file behind.
    const std::string last_installed =
        constant(directory() + "/capi/build_and_package_info.py", "package_name");
    provider_ = directory() + "/capi/libonnxruntime_providers_cuda.so";
    use.cpu_only = !explorer().is_file(provider_);
    object_to_sharing({"onnxruntime", "onnxruntime-gpu"}, last_installed == "onnxruntime",
                      "is not in available provider names");
    if (use.cpu_only || last_installed == "onnxruntime") {
      provider_.clear();
    } else if (const auto& elf = explorer().library(provider_).elf) {
      const std::string* runtime = find_where(
          elf->needed, [](const std::string& name) { return name.starts_with("libcudart.so."); });
      const auto cuda = runtime != nullptr ? Version::parse(after(*runtime, ".so.")) : std::nullopt;
      use.cuda = cuda_ = cuda ? std::optional(cuda->first(1)) : std::nullopt;
      if (!cuda_) {
        process().admit_unknown(
            {"which CUDA " + use.build + " needs", "its provider does not link it", true});
      }
    }
    import_numpy();
    extension_ = require_extension("onnxruntime.capi.onnxruntime_pybind11_state");
    if (extension_) {
      static_cast<void>(process().open(directory() + "/capi/libonnxruntime_providers_shared.so",
                                       *extension_, {.global = true}));
    }
    return use;
  }

  void first_use() override {
    if (!extension_ || provider_.empty()) {
      return;
    }
    if (cuda_ && process().program_mentions("preload_dlls")) {
      preload_wheels();
    }
    const Opened opened = process().open(provider_, *extension_);
    if (process().require({.name = std::string(base_name(provider_)),
                           .symptom = "Failed to create CUDAExecutionProvider"},
                          opened)) {
      process().start_driver(*opened);
      process().note_kernels(*opened);
      cudnn_ = linked_cudnn(process(), "libonnxruntime_providers_cuda");
    }
  }

  void later_use() override {
    if (cudnn_) {
      const Opened front = process().open(*cudnn_, *extension_);
      if (require_cudnn(process(), {.name = *cudnn_}, front)) {
        require_cudnn_parts(process(), front);
      }
    }
  }

 private:
  void preload_wheels() {
    for (const char* key : {"cublas", "nvrtc", "curand", "cufft", "cudart", "cudnn"}) {
      const tables::Family& family = tables::family(key);
      const bool shared = cuda_->part(0) >= 13 && !family.keeps_suffix;
      const std::string name =
          family.key == "cudnn" ? "libcudnn.so.9" : family.soname(cuda_->part(0));
      static_cast<void>(process().open_with_ctypes(join_path(
          parent_of(directory()) + "/nvidia/" + (shared ? "cu13" : family.directory) + "/lib",
          name)));
    }
  }

  std::string provider_;
  std::optional<Version> cuda_;
  std::optional<ObjectId> extension_;
  std::optional<std::string> cudnn_;
};

}  // namespace

std::unique_ptr<Framework> make_onnxruntime(Process& process, const Module& module) {
  return std::make_unique<OnnxRuntime>(process, module);
}

}  // namespace gpuwhy::replay
