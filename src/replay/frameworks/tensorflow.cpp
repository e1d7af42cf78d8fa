// TensorFlow opens each CUDA library by name from libtensorflow_framework. If any one of seven is
// missing it lists no GPU, and goes on with the CPU.
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "replay/frameworks/xla_compilers.hpp"
#include "util/text.hpp"

#include <array>

namespace gpuwhy::replay {
namespace {

class TensorFlow : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    package_ = package({"tensorflow", "tensorflow-gpu", "tensorflow-cpu", "tf-nightly"},
                       "tensorflow-base");
    FrameworkUse use = describe_package(package_);
    import_numpy();
    if (require_extension("tensorflow.python._pywrap_tensorflow_internal")) {
      core_ = process().loader().find_loaded("libtensorflow_framework.so.2");
    }
    cuda_ = build_info("cuda_version");
    cudnn_major_ = build_info("cudnn_version");
    // 2.22 does not state them. Its kernels show a CUDA build, and its extra which.
    const bool has_kernels =
        !cuda_ && core_ &&
        !explorer().gpu_code(*process().loader().objects()[*core_].library).empty();
    if (const auto runtime =
            has_kernels ? lowest_required(package_, "nvidia-cuda-runtime") : std::nullopt) {
      cuda_ = runtime->first(2);
      cudnn_major_ = lowest_required(package_, "nvidia-cudnn");
    } else if (has_kernels) {
      process().add_unknown({"which CUDA " + use.build + " needs", "its files do not say", true});
    }
    use.cuda = cuda_;
    use.cpu_only = !cuda_ && !has_kernels;
    if (core_ && cuda_) {
      static_cast<void>(process().open(tables::family("cudart").soname(cuda_->part(0)), *core_));
    }
    return use;
  }

  void first_use() override {
    if (!core_ || !cuda_ || !cudnn_major_ || cuda_->part(0) < 11) {
      return;
    }
    process().start_driver(*core_);
    if (const auto release = package_ != nullptr ? Version::parse(package_->version) : std::nullopt;
        release && registry::behaves("tensorflow.loads-nvml", *release)) {
      static_cast<void>(process().open("libnvidia-ml.so.1", *core_));
    }
    for (const char* family : {"cudart", "cublas", "cufft", "cusolver", "cusparse"}) {
      const std::string name = tables::family(family).soname(cuda_->part(0));
      process().require({.name = name, .symptom = kNoGpu}, process().open(name, *core_));
    }
    Need need{.name = "libcudnn.so." + cudnn_major_->first(1).text(), .symptom = kNoGpu};
    cudnn_ = process().open(need.name, *core_);
    if (const auto built = lowest_required(
            package_, package_ != nullptr && package_->conda ? "cudnn" : "nvidia-cudnn")) {
      need.range = VersionRange::compatible_with(*built);
      need.basis = package_->label() + " asks for cuDNN " + built->first(2).text();
      need.confidence = *cudnn_ ? Confidence::likely : Confidence::certain;
      need.symptom = *cudnn_ ? "Loaded runtime CuDNN library" : kNoGpu;
    }
    if (!require_cudnn(process(), need, *cudnn_)) {
      cudnn_.reset();
    }
    take_pool();
  }

  void later_use() override {
    if (cudnn_) {
      require_cudnn_parts(process(), *cudnn_);
      require_compilers();
    }
  }

  bool is_set_aside() override { return process().program_mentions("set_visible_devices"); }

 private:
  static constexpr const char* kNoGpu = "Cannot dlopen some GPU libraries";

  std::optional<Version> build_info(const std::string& key) {
    const auto& words =
        explorer().literals(directory() + "/python/platform/build_info.py", "build_info");
    const auto found = std::ranges::find(words, key);
    const auto version = words.end() - found >= 2 ? Version::parse(found[1]) : std::nullopt;
    return version ? std::optional(version->first(2)) : std::nullopt;
  }

  // conda-forge's builds are patched to look in further places.
  void require_compilers() {
    const auto release = package_ != nullptr ? Version::parse(package_->version) : std::nullopt;
    if (release && !package_->conda) {
      const Xla xla{
          .framework = "tensorflow",
          .title = "TensorFlow",
          .jaxlib = std::prev(registry::find("tensorflow")->xla_like.upper_bound(*release))->second,
          .cuda_major = cuda_->part(0),
          .library = *core_,
          .only_for = "what XLA compiles, such as Keras's training step"};
      choose_ptxas(process(), xla);
      require_libdevice(process(), xla);
    }
  }

  // It takes all that is free but a reserve, which is about this on current GPUs.
  void take_pool() {
    constexpr uint64_t kReserve = 1536 * kMebibyte;
    const std::string variable = "TF_FORCE_GPU_ALLOW_GROWTH";
    const std::string growth = process().variable(variable);
    if (!growth.empty() && growth != "true" && growth != "false") {
      process().add_problem(
          {.code = Code::setting_invalid,
           .subject = variable,
           .message = variable + " is \"" + growth + "\", which TensorFlow ignores",
           .fixes = {SetVariable{
               variable,
               has(std::array{"true", "1", "yes", "on"}, lowered(growth)) ? "true" : "false"}},
           .fatal = false});
    }
    std::optional<Pool> pool = process().begin_pool();
    if (pool && growth != "true" && !process().program_mentions("set_memory_growth")) {
      pool->takes_all = true;
      pool->requested_bytes = pool->bytes =
          *pool->gpu.free_bytes - std::min(*pool->gpu.free_bytes, kReserve);
      process().outcome().pools.push_back(*pool);
    }
  }

  const Package* package_ = nullptr;
  std::optional<Version> cuda_;
  std::optional<Version> cudnn_major_;
  std::optional<ObjectId> core_;
  std::optional<Opened> cudnn_;
};

}  // namespace

std::unique_ptr<Framework> make_tensorflow(Process& process, const Module& module) {
  return std::make_unique<TensorFlow>(process, module);
}

}  // namespace gpuwhy::replay
