// JAX links no CUDA library. Its extension modules hold stubs, which open each library by its bare
// name at the first call, so the search follows the RPATH of whichever module calls first.
#include <array>

#include "packages/registry.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "replay/frameworks/jax_build.hpp"
#include "replay/frameworks/xla_compilers.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::behaves;

constexpr const char* kDnnFailed = "DNN library initialization failed";

class Jax : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    FrameworkUse use;
    build_ = read_jax_build(process(), directory());
    if (!build_) {
      process().add_problem(
          {.subject = "jaxlib",
           .message = "jax is installed without jaxlib",
           .fixes = {Replace{"jax", "jax with a CUDA extra", "", "\"jax[cuda12]\""}},
           .symptom = "jax requires jaxlib to be installed"});
      process().crash();
      return use;
    }
    use.version = build_->jax.text();
    use.from_conda = build_->from_conda;
    use.cuda = build_->cuda;
    use.cpu_only = build_->kernels.empty();
    use.build = build_->label;
    use.asked_for_gpu = asks_for_gpu();
    use.kept_off_gpu = !use.cpu_only && !platforms().empty() && !use.asked_for_gpu;
    check_jax_parts(process(), *build_, directory());
    import_extensions();
    toolkit_ = preferred_toolkit(process(), *build_);
    return use;
  }

  [[nodiscard]] bool is_first_use(std::string_view function) const override {
    constexpr std::array kComputing{"jax.random.PRNGKey", "jax.random.key",   "jax.numpy.zeros",
                                    "jax.numpy.ones",     "jax.numpy.arange", "jax.numpy.linspace",
                                    "jax.numpy.eye",      "jax.numpy.full"};
    return has(kComputing, function);
  }

  void first_use() override {
    if (!can_be_replayed()) {
      return;
    }
    if (build_->is_plugin()) {
      preload_wheels();
      static_cast<void>(process().import_extension(build_->kernels + ".cuda_plugin_extension"));
    }
    // After a failed check JAX goes on with the CPU, and what follows is only the next problem.
    if (!check_versions(true)) {
      process().attribute_to("jax", process().chain(), Phase::later);
    }
    if (build_->is_plugin()) {
      const Opened plugin = process().open(build_->plugin_directory + "/xla_cuda_plugin.so", *xla_);
      xla_ =
          process().require(
              {.name = "xla_cuda_plugin.so", .symptom = "Jax plugin configuration error"}, plugin)
              ? std::optional(*plugin)
              : std::nullopt;
    }
    if (xla_) {
      start_backend();
    }
  }

  void later_use() override {
    if (!started_) {
      return;
    }
    check_versions(false);
    require("cublas", *xla_,
            {.confidence = Confidence::likely, .symptom = "failed to create cublas handle"});
    if (const Opened cudnn = open("cudnn", *xla_); cudnn_works_) {
      require_cudnn_parts(process(), cudnn);
    }
    require_libdevice(process(), compiler());
    require("cufft", *xla_, {.only_for = "FFTs"});
    require("cusolver", kernel_module("_solver"), {.only_for = "linear algebra"});
  }

 private:
  std::vector<std::string> platforms() {
    const std::string listed = process().variable("JAX_PLATFORMS");
    return words(listed.empty() ? process().variable("JAX_PLATFORM_NAME") : listed, ", ");
  }

  bool asks_for_gpu() { return has(platforms(), "cuda") || has(platforms(), "gpu"); }

  void import_extensions() {
    require_extension("jaxlib.cpu_feature_guard");
    import_numpy();
    require_extension("jaxlib.utils");
    xla_ = require_extension("jaxlib._jax");
    xla_ = xla_ ? xla_ : require_extension("jaxlib.xla_extension");
    register_kernels(xla_);
    const Module* kernels = process().modules().find(build_->kernels);
    if (kernels == nullptr || kernels->directories.empty()) {
      return;
    }
    // JAX passes over a kernel module that fails to import.
    for (const char* name :
         {"_math", "_versions", "_blas", "_cublas", "_solver", "_cusolver", "_hybrid", "_sparse",
          "_cusparse", "_prng", "_cuda_prng", "_linalg", "_cuda_linalg", "_rnn", "_triton"}) {
      const auto opened = process().import_extension(build_->kernels + "." + name);
      register_kernels(opened && *opened ? std::optional(**opened) : std::nullopt);
    }
  }

  // A library with GPU kernels in it hands them to the CUDA runtime as soon as it is loaded.
  void register_kernels(std::optional<ObjectId> id) {
    if (id && build_->cuda &&
        !explorer().gpu_code(*process().loader().objects()[*id].library).empty()) {
      static_cast<void>(open("cudart", *id));
    }
  }

  bool can_be_replayed() {
    if (!build_ || build_->kernels.empty()) {
      return false;
    }
    if (!platforms().empty() && !asks_for_gpu()) {
      const std::string name =
          process().variable("JAX_PLATFORMS").empty() ? "JAX_PLATFORM_NAME" : "JAX_PLATFORMS";
      Fix unset = Manual{"if that is not meant, unset it", FixKind::launch};
      unset.actions.front().command = {"unset", name};
      process().add_problem({.code = Code::setting_invalid,
                             .subject = name,
                             .message = name + " is \"" + process().variable(name) +
                                        "\", which keeps JAX off the GPU",
                             .fixes = {unset},
                             .fatal = false});
      return false;
    }
    if (!build_->cuda || !build_->cudnn) {
      process().add_unknown({"which CUDA and cuDNN " + build_->label + " needs",
                             "its metadata does not say what it was built with", true});
      return false;
    }
    if (!xla_ && process().outcome().needs.empty()) {
      process().add_unknown(
          {"how " + build_->label + " starts", "it has no extension module for this Python", true});
    }
    return xla_.has_value();
  }

  // The plugin's own source lists them, as a directory under nvidia/ followed by file names.
  void preload_wheels() {
    const Module* wheel = nullptr;
    for (const std::string& word : explorer().literals(build_->plugin_directory + "/__init__.py",
                                                       "def _load_nvidia_libraries")) {
      if (!contains(word, ".so")) {
        wheel = process().modules().find("nvidia." + word);
      } else if (wheel != nullptr && !wheel->directories.empty()) {
        static_cast<void>(process().open_with_ctypes(wheel->directories.front() + "/lib/" + word));
      }
    }
  }

  ObjectId kernel_module(const std::string& name) {
    const auto opened = process().import_extension(build_->kernels + "." + name);
    return opened && *opened ? **opened : *xla_;
  }

  Opened open(std::string_view family, ObjectId caller) {
    Opened opened = process().open(build_->name_of(family), caller);
    if (!opened && family == "cupti") {
      if (Opened unversioned = process().open("libcupti.so", caller)) {
        return unversioned;
      }
    }
    return opened;
  }

  bool require(std::string_view family, ObjectId caller, Need need) {
    need.name = build_->name_of(family);
    if (family != "cudnn") {
      return process().require(std::move(need), open(family, caller));
    }
    return require_cudnn(process(), std::move(need), open(family, caller));
  }

  [[nodiscard]] Need cudnn_need(const char* symptom) const {
    const bool at_start = behaves("jax.needs-cudnn-to-compile", build_->jaxlib);
    return {.range = VersionRange::compatible_with(*build_->cudnn),
            .basis = build_->label + " was built with cuDNN " + build_->cudnn->first(2).text(),
            .confidence = at_start ? build_->cudnn_confidence : Confidence::likely,
            .symptom = symptom};
  }

  [[nodiscard]] std::optional<Version> lowest_accepted(const std::string& family) const {
    if (!behaves("jax.checks-against-build", build_->jax)) {
      const std::map<std::string, Version> fixed{
          {"cudart", {12, 1}}, {"cusolver", {11, 4}}, {"cublas", {12, 1}}, {"cusparse", {12, 1}}};
      return fixed.contains(family) ? std::optional(fixed.at(family)) : std::nullopt;
    }
    if (family == "cudart") {
      return build_->cuda;
    }
    return build_->libraries.contains(family) ? std::optional(build_->libraries.at(family))
                                              : std::nullopt;
  }

  bool runs_version_check() {
    const bool skipped = behaves("jax.check-can-be-skipped", build_->jax) &&
                         !process().variable("JAX_SKIP_CUDA_CONSTRAINTS_CHECK").empty();
    return !skipped && behaves(build_->is_plugin() ? "jax.checks-plugin" : "jax.checks-monolithic",
                               build_->jax);
  }

  // JAX's own check, which loads each library to ask for its version.
  bool check_versions(bool stop_at_first_failure) {
    if (!runs_version_check()) {
      return true;
    }
    const ObjectId caller = kernel_module("_versions");
    const char* symptom = build_->is_plugin() ? "Jax plugin configuration error"
                                              : "CUDA backend failed to initialize";
    for (const std::string family :
         {"cudart", "cudnn", "cufft", "cusolver", "cupti", "cublas", "cusparse"}) {
      if ((family == "cusolver" && !behaves("jax.checks-cusolver", build_->jax)) ||
          ((family == "cublas" || family == "cusparse") &&
           !behaves("jax.checks-cublas-and-cusparse", build_->jax))) {
        continue;
      }
      Need need{.symptom = symptom};
      if (family == "cudnn" &&
          (behaves("jax.checks-against-build", build_->jax) || !open(family, caller))) {
        need = cudnn_need(symptom);
      } else if (const auto lowest = lowest_accepted(family)) {
        need.range = VersionRange{*lowest};
        need.basis = "jax " + build_->jax.text() + " checks this when it starts";
      }
      if (!require(family, caller, need) && stop_at_first_failure) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] Xla compiler() const {
    return {"jax", "JAX",   build_->jaxlib, build_->cuda->part(0), build_->from_conda,
            *xla_, toolkit_};
  }

  void start_backend() {
    started_ = true;
    if (!process().start_driver(*xla_)) {
      process().attribute_to("jax", process().chain(), Phase::later);
    }
    const std::vector<Gpu>& gpus = process().outcome().gpus();
    const bool has_hopper = !gpus.empty() && gpus.front().capability >= Version{9};
    if (behaves(has_hopper ? "jax.loads-nvml-on-hopper" : "jax.loads-nvml", build_->jaxlib)) {
      static_cast<void>(process().open("libnvidia-ml.so.1", *xla_));
    }
    require("cudart", *xla_, {.symptom = "There was an error before creating cudnn handle"});
    cudnn_works_ = require("cudnn", *xla_, cudnn_need(kDnnFailed));
    // Where XLA can compile inside the process, it runs no ptxas.
    if (build_->from_conda || !behaves("jax.compiles-with-nvjitlink", build_->jaxlib) ||
        !open("nvjitlink", *xla_)) {
      choose_ptxas(process(), compiler());
    }
    // The pool comes before the first compilation, but starves only the kernel that follows it.
    take_pool(process(), *build_);
  }

  std::optional<JaxBuild> build_;
  std::optional<ObjectId> xla_;
  std::string toolkit_;
  bool started_ = false;
  bool cudnn_works_ = false;
};

}  // namespace

std::unique_ptr<Framework> make_jax(Process& process, const Module& module) {
  return std::make_unique<Jax>(process, module);
}

}  // namespace gpuwhy::replay
