// PyTorch links its CUDA libraries, so nearly all of them load at import. It opens
// libtorch_global_deps.so into the global scope first, and falls back on NVIDIA's wheels by path.
#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/builds.hpp"
#include "replay/checks.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::behaves;

struct Preload {
  std::string directory;
  std::string name;  // Up to ".so.", where torch has a pattern.
};

class Torch : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    FrameworkUse use;
    const std::string versions = directory() + "/version.py";
    package_ = process().world().package_in(parent_of(directory()), "torch", "pytorch");
    use.version = constant(versions, "__version__");
    use.from_conda = package_ != nullptr && package_->conda;
    use.cuda = cuda_ = Version::parse(constant(versions, "cuda"));
    const bool is_rocm = process().hints().has_rocm_build = !constant(versions, "hip").empty();
    use.cpu_only = !cuda_ && !is_rocm && !use.version.empty();
    use.build = label_ = "torch " + use.version;
    if (is_rocm) {
      process().add_unknown({"whether " + label_ + " can use the GPU",
                             "it is built for ROCm, and gpuwhy does not judge AMD's GPUs", true});
    }
    release_ = Version::parse(use.version).value_or(Version());
    if (use.version.empty()) {
      process().add_unknown({"what the torch in " + directory() + " was built for",
                             "its version.py is missing or cannot be read", true});
    }

    const bool all_global = !process().variable("TORCH_USE_RTLD_GLOBAL").empty();
    if (all_global || load_global_dependencies()) {
      extension_ = require_extension("torch._C", {.global = all_global, .lazy = all_global});
    }
    // Releases 2.0 and 2.1 open their fuser at once, and it links NVRTC. They go on without it.
    if (const std::string fuser = directory() + "/lib/libnvfuser_codegen.so";
        extension_ && explorer().is_file(fuser)) {
      static_cast<void>(process().open(fuser, *extension_));
    }
    import_numpy();
    return use;
  }

  void first_use() override {
    if (!cuda_) {
      return;
    }
    // The runtime opens the driver. Older builds link it statically, and then torch is the caller.
    const auto runtime =
        process().loader().find_loaded(tables::family("cudart").soname(cuda_->part(0)));
    process().start_driver(runtime.value_or(extension_.value_or(Loader::kProgram)));
    if (!extension_) {
      return;
    }
    if (behaves("torch.counts-with-nvml", release_)) {
      static_cast<void>(process().open_with_ctypes("libnvidia-ml.so.1"));
    }
    // Up to 1.13 the kernels are in a library of their own.
    const auto split = process().loader().find_loaded("libtorch_cuda_cu.so");
    if (const auto kernels = split ? split : process().loader().find_loaded("libtorch_cuda.so")) {
      process().note_kernels(*kernels);
      kernels_ = kernels;
    }
    // Some builds up to 1.12 link it statically.
    if (const auto name = linked_cudnn(process(), "libtorch")) {
      cudnn_ = process().open(*name, *extension_);
      cudnn_works_ = require_cudnn(process(), cudnn_need(*name), *cudnn_);
    }
  }

  void later_use() override {
    if (cudnn_works_) {
      require_cudnn_parts(process(), *cudnn_);
    }
    check_dependents(process(), "torch", release_, label_);
    check_nvrtc();
    if (cuda_ && release_ >= Version{2} && process().program_mentions("torch.compile")) {
      require_triton_tools(process(), true);
    }
    if (cuda_ && process().program_mentions("cpp_extension")) {
      require_build(process(), *process().outcome().framework("torch"),
                    BuildNeeds::Kind::maybe_cuda);
    }
  }

  [[nodiscard]] bool loads_for_others(std::string_view function) const override {
    return function == "torch.ops.load_library";
  }

  // For torchvision, xformers and the like, the path is that of their _C library.
  void load_for(const std::string& name) override {
    const Module* package = process().modules().find(name);
    if (package == nullptr || package->directories.empty() || !served_.insert(name).second ||
        !explorer().is_file(package->directories.front() + "/_C.so")) {
      return;
    }
    const Opened opened = process().open_with_ctypes(package->directories.front() + "/_C.so");
    process().require({.name = "_C.so", .confidence = Confidence::likely}, opened);
    if (opened) {
      process().note_kernels(*opened);
    }
    // It brings nvJPEG, and torchvision goes on without it.
    if (name == "torchvision") {
      static_cast<void>(process().open_with_ctypes(package->directories.front() + "/image.so"));
    }
  }

 private:
  // torch's own source lists them: a directory, then a pattern such as "libcudnn.so.*[0-9]".
  std::vector<Preload> listed_preloads(const std::string& function) {
    std::vector<Preload> preloads;
    std::string previous;
    for (const std::string& word :
         explorer().literals(directory() + "/__init__.py", "def " + function)) {
      if (word.starts_with("lib") && contains(word, ".so.") && !previous.empty()) {
        preloads.push_back({std::exchange(previous, ""), std::string(before(word, "*"))});
      } else if (word != "lib") {
        previous = contains(word, ".") ? "" : word;
      }
    }
    return preloads;
  }

  std::vector<Preload> all_preloads() {
    const std::vector<Preload> own = listed_preloads("_preload_cuda_deps");
    return own.empty() ? listed_preloads("_load_global_deps") : own;
  }

  // The pattern ignores the major version, so this can pick the wheel of another CUDA.
  std::string find_wheel_library(const Preload& preload) {
    std::vector<std::string> directories{"nvidia/" + preload.directory};
    if (cuda_ && behaves("torch.preloads-from-major-directory", release_)) {
      directories.push_back("nvidia/cu" + cuda_->first(1).text());
    }
    if (behaves("torch.preloads-outside-nvidia", release_)) {
      directories.push_back(preload.directory);
    }
    for (const SearchEntry& entry : process().modules().search_path()) {
      for (const std::string& inner : directories) {
        const std::string place = join_path(entry.path, inner + "/lib");
        if (has(explorer().listing(entry.path), std::string(before(inner, "/")) + "/")) {
          if (const auto& names = explorer().listing(place, preload.name); !names.empty()) {
            return join_path(place, names.front());
          }
        }
      }
    }
    return "";
  }

  // Stops at the first library that fails to load, and gives that failure.
  std::optional<LoadFailure> preload(const std::vector<Preload>& preloads, bool skip_misses) {
    for (const Preload& each : preloads) {
      const std::string path = find_wheel_library(each);
      if (path.empty() && !skip_misses) {
        break;
      }
      if (const Opened opened = path.empty() ? Opened(0) : process().open_with_ctypes(path);
          !opened) {
        return opened.error();
      }
    }
    return std::nullopt;
  }

  void preload_after_success() {
    const bool any_runtime = behaves("torch.preloads-from-major-directory", release_);
    const bool runtime_mapped =
        std::ranges::any_of(process().outcome().loads, [&](const Load& load) {
          return contains(load.path,
                          any_runtime ? "libcudart.so" : "nvidia/cuda_runtime/lib/libcudart.so");
        });
    if (!runtime_mapped || !behaves("torch.preloads-after-success", release_)) {
      return;
    }
    std::vector<Preload> preloads = all_preloads();
    if (!behaves("torch.preloads-all-after-success", release_)) {
      // Those few stand first in the source, before the whole list.
      const auto end = std::ranges::find(preloads, "nvjitlink", &Preload::directory);
      preloads.erase(end == preloads.end() ? end : end + 1, preloads.end());
    }
    preload(preloads, behaves("torch.preload-skips-misses", release_));
  }

  bool load_global_dependencies() {
    const std::string path = directory() + "/lib/libtorch_global_deps.so";
    Opened opened = process().open_with_ctypes(path, {.global = true});
    if (opened) {
      preload_after_success();
      return true;
    }
    const std::vector<Preload> preloads = all_preloads();
    const Lookup& failed = opened.error().lookup;
    const bool names_cuda_library = std::ranges::any_of(preloads, [&](const Preload& each) {
      const std::string_view stem = before(each.name, ".");
      return contains(failed.name, stem) || (opened.error().kind != LoadFailure::Kind::not_found &&
                                             contains(failed.requested_by, stem));
    });
    if (names_cuda_library) {
      const auto failure = preload(preloads, false);
      opened =
          failure ? tl::unexpected(*failure) : process().open_with_ctypes(path, {.global = true});
    }
    if (!opened) {
      process().require(
          {.name = "libtorch_global_deps.so",
           .symptom = names_cuda_library && !behaves("torch.preload-skips-misses", release_)
                          ? "cannot open shared object file"
                          : "OSError"},
          opened);
      process().crash();
    }
    return opened.has_value();
  }

  // torch names the GPU's own capability to NVRTC, which may be one that its kernels only run on.
  void check_nvrtc() {
    const std::vector<Gpu>& gpus = process().outcome().gpus();
    const auto first = !gpus.empty() && gpus.front().capability
                           ? tables::first_toolkit_for(*gpus.front().capability)
                           : std::nullopt;
    if (!kernels_ || !first || *cuda_ >= *first ||
        (*cuda_ < Version{11, 8} && behaves("torch.compiles-for-ampere-on-cuda-11", release_))) {
      return;
    }
    // conda, or the user, may have given it a later NVRTC than it was built with.
    const Opened opened = process().open(tables::family("nvrtc").soname(cuda_->part(0)), *kernels_);
    const Version version =
        (opened ? process().load_of(*opened).release.version : std::nullopt).value_or(*cuda_);
    if (version < *first) {
      process().add_problem(
          {.code = Code::gpu_arch_unsupported,
           .subject = "NVRTC",
           .message = "PyTorch will get NVRTC " + version.text() +
                      ", which does not know compute capability " +
                      gpus.front().capability->text() +
                      ". Only what it compiles while it runs will fail, such as prod, erfinv and "
                      "TorchScript",
           .fixes = {Replace{"torch", "a build of torch for CUDA " + first->text() + " or later"}},
           .symptom = "invalid value for --gpu-architecture",
           .path = opened ? process().real_path(*opened) : "",
           .fatal = false,
           .confidence = Confidence::likely});
    }
  }

  // A wheel's pin is no proof: torch 2.8 pins cuDNN 9.10, and was built with 9.8.
  Need cudnn_need(const std::string& name) {
    Need need{.name = name, .symptom = "cuDNN version incompatibility"};
    const auto& recorded =
        explorer().literals(directory() + "/include/caffe2/core/macros.h", "{\"CUDNN_VERSION\",");
    std::optional<Version> built =
        recorded.empty() ? std::nullopt : Version::parse(recorded.front());
    const std::string* requirement =
        package_ != nullptr
            ? package_->requirement_on_any_build(package_->conda ? "cudnn" : "nvidia-cudnn")
            : nullptr;
    if (!built) {
      need.confidence = Confidence::likely;
      const registry::OfficialBuild* official =
          registry::find("torch")->official_build(release_, *cuda_);
      if (requirement != nullptr) {
        built = lowest_admitted(*requirement);
      } else if (official != nullptr && (package_ == nullptr || !package_->conda)) {
        built = official->cudnn;
      }
    }
    if (built && process().variable("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK") != "1") {
      need.range = VersionRange::compatible_with(*built);
      need.basis = label_ + " was built with cuDNN " + built->first(2).text();
    }
    return need;
  }

  const Package* package_ = nullptr;
  std::set<std::string> served_;
  std::string label_;
  Version release_;
  std::optional<Version> cuda_;
  std::optional<ObjectId> extension_;
  std::optional<ObjectId> kernels_;
  std::optional<Opened> cudnn_;
  bool cudnn_works_ = false;
};

}  // namespace

std::unique_ptr<Framework> make_torch(Process& process, const Module& module) {
  return std::make_unique<Torch>(process, module);
}

}  // namespace gpuwhy::replay
