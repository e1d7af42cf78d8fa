// CuPy compiles its kernels while it runs, with NVRTC, so a clean import proves little. Up to
// version 13 it leaves the search to the loader; from 14 it looks in NVIDIA's wheels first.
#include "model/tables.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

class CuPy : public Framework {
 public:
  using Framework::Framework;

  FrameworkUse import() override {
    const Package* installed =
        package({"cupy-cuda13x", "cupy-cuda12x", "cupy-cuda11x", "cupy"}, "cupy-core");
    FrameworkUse use = describe_package(installed);
    const auto& wheel = explorer().literals(directory() + "/.data/_wheel.json", "\"cuda\":");
    use.cuda = cuda_ =
        wheel.empty() ? lowest_required(installed, "cuda-version") : Version::parse(wheel.front());
    searches_wheels_ = Version::parse(use.version) >= Version{14};
    object_to_sharing({"cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"}, false,
                      "multiple CuPy packages are installed");
    import_numpy();
    runtime_ = require_extension("cupy_backends.cuda.api.runtime");
    if (!cuda_) {
      process().admit_unknown({"which CUDA " + use.build + " needs", "its files do not say", true});
    }
    return use;
  }

  void first_use() override {
    if (runtime_ && cuda_) {
      process().start_driver(*runtime_);
      require("nvrtc", {.symptom = "CuPy failed to load libnvrtc"});
    }
  }

  void later_use() override {
    if (runtime_ && cuda_) {
      require("cublas", {.only_for = "matrix products"});
    }
  }

 private:
  // cuda-pathfinder's order: what is loaded, the wheels, CONDA_PREFIX, the loader, the toolkit.
  void require(const std::string& key, Need need) {
    const tables::Family& family = tables::family(key);
    need.name = family.soname(cuda_->part(0));
    if (!searches_wheels_ || process().loader().find_loaded(need.name)) {
      process().require(need, process().open_with_ctypes(need.name));
      return;
    }
    Opened opened =
        process().open_with_ctypes(first_existing(wheel_directories(family), need.name));
    if (!opened) {
      const std::vector<std::string> toolkits{process().variable("CUDA_PATH") + "/lib64",
                                              process().variable("CUDA_HOME") + "/lib64"};
      opened = process().open_with_ctypes(first_existing(toolkits, need.name));
    }
    need.finds_wheels = true;
    process().require(need, opened);
  }

  std::vector<std::string> wheel_directories(const tables::Family& family) {
    std::vector<std::string> directories;
    for (const SearchEntry& entry : process().modules().search_path()) {
      directories.insert(directories.end(), {entry.path + "/nvidia/cu13/lib",
                                             entry.path + "/nvidia/" + family.directory + "/lib"});
    }
    directories.push_back(process().variable("CONDA_PREFIX") + "/lib");
    return directories;
  }

  // The bare name where no directory holds it.
  std::string first_existing(const std::vector<std::string>& directories, const std::string& name) {
    const std::string* found = find_where(directories, [&](const std::string& each) {
      return explorer().is_file(join_path(each, name));
    });
    return found != nullptr ? join_path(*found, name) : name;
  }

  std::optional<Version> cuda_;
  std::optional<ObjectId> runtime_;
  bool searches_wheels_ = false;
};

}  // namespace

std::unique_ptr<Framework> make_cupy(Process& process, const Module& module) {
  return std::make_unique<CuPy>(process, module);
}

}  // namespace gpuwhy::replay
