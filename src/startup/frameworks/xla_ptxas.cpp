#include "formats/text.hpp"
#include "startup/frameworks/xla.hpp"

namespace gpuwhy::startup {
namespace {

using tables::behaves;

struct Folder {
  std::string path;
  std::string found_by;
};

// The last value of `name` in XLA_FLAGS. A flag with no value is "true".
std::string xla_flag(Process& process, const std::string& name) {
  std::string value;
  for (const std::string& flag : words(process.variable("XLA_FLAGS"))) {
    if (before(flag, "=") == name) {
      value = contains(flag, "=") ? join(words(after(flag, "="), "'\""), "") : "true";
    }
  }
  return value;
}

std::string imported_toolkit(Process& process, const JaxBuild& build) {
  const bool knows_cuda_13 = build.jax >= Version{0, 7, 2};
  const Module* module = knows_cuda_13 ? process.modules().find("nvidia.cu13") : nullptr;
  module = module != nullptr ? module : process.modules().find("nvidia.cuda_nvcc");
  if (module == nullptr || module->folders.empty()) {
    return "";
  }
  if (module->kind == Module::Kind::namespace_package &&
      behaves("jax.toolkit-needs-init-file", build.jax)) {
    process.object(
        {.subject = "jax",
         .message = "jax 0.4.35 cannot be imported beside this nvidia-cuda-nvcc-cu12, "
                    "which has no __init__.py",
         .remedy = "install jax 0.4.36 or later, with the jaxlib and plugin that it asks for",
         .symptom = "expected str, bytes or os.PathLike object, not NoneType",
         .path = module->folders.front()});
    process.crash();
  }
  for (const std::string& folder : module->folders) {
    if (module->kind != Module::Kind::namespace_package ||
        process.explorer().is_file(folder + "/bin/ptxas")) {
      return folder;
    }
  }
  return "None";  // As JAX writes it; it still displaces --xla_gpu_cuda_data_dir.
}

std::vector<Folder> folders_in_order(Process& process, const JaxBuild& build,
                                     const std::string& toolkit, const std::string& xla) {
  std::vector<Folder> folders;
  for (const std::string& folder : words(process.variable("PATH"), ":")) {
    folders.push_back({folder, "PATH"});
  }
  const std::string flagged = xla_flag(process, "--xla_gpu_cuda_data_dir");
  if (!toolkit.empty() || !flagged.empty()) {
    const bool from_variable = toolkit == process.variable("CUDA_ROOT");
    folders.insert(
        behaves("jax.ptxas-from-path-first", build.jaxlib) ? folders.end() : folders.begin(),
        toolkit.empty()
            ? Folder{flagged + "/bin", "XLA_FLAGS"}
            : Folder{toolkit + "/bin", from_variable ? "CUDA_ROOT" : "JAX's own folder"});
  }
  std::vector<std::string> roots{"/usr/local/cuda"};
  const std::string beside = parent_of(xla);
  if (behaves("jax.ptxas-from-wheel-root", build.jaxlib)) {
    const std::string wheel = build.cuda->part(0) >= 13 ? "/nvidia/cu13" : "/nvidia/cuda_nvcc";
    roots.insert(roots.end(), {beside + "/.." + wheel, beside + "/../.." + wheel});
  }
  if (behaves("jax.ptxas-from-later-roots", build.jaxlib)) {
    roots.insert(roots.begin() + 1, "/opt/cuda");
    roots.insert(roots.end(),
                 {beside + "/cuda", beside + "/../../../..", beside + "/../../../../.."});
  }
  for (const std::string& root : roots) {
    folders.push_back({root + "/bin", "XLA's default folders"});
  }
  for (Folder& folder : folders) {
    folder.path = normal_path(join_path(process.world().working_directory, folder.path));
  }
  return folders;
}

// What XLA does with an old ptxas changed between releases at points that no changelog gives. Its
// messages tell, but finding them means reading the whole library, so only an old ptxas causes it.
class Policy {
 public:
  Policy(Explorer& explorer, const JaxBuild& build, std::string xla)
      : explorer_(explorer), release_(build.jaxlib), xla_(std::move(xla)) {}

  bool skips(const Version& ptxas) {
    return (ptxas < kRequired || ptxas == Version{12, 3, 103}) &&
           (behaves("jax.ptxas-unsuitable-skipped", release_) ||
            explorer_.mentions(xla_, "find a suitable version of"));
  }

  bool refuses(const Version& ptxas) {
    return ptxas < kRequired && (behaves("jax.ptxas-refused-below-11.8", release_) ||
                                 explorer_.mentions(xla_, "XLA requires ptxas version"));
  }

  inline static const Version kRequired{11, 8};
  inline static const Version kAdvised{11, 1};

 private:
  Explorer& explorer_;
  Version release_;
  std::string xla_;
};

}  // namespace

std::string preferred_toolkit(Process& process, const JaxBuild& build) {
  if (behaves("jax.toolkit-imported", build.jax)) {
    const auto root = optional_value(process.variables(), "CUDA_ROOT");
    return root ? *root : imported_toolkit(process, build);
  }
  std::string wheel = parent_of(build.jaxlib_folder) + "/nvidia/cuda_nvcc";
  if (behaves("jax.toolkit-beside-jaxlib", build.jax) && process.explorer().is_directory(wheel)) {
    return wheel;
  }
  const std::string own = build.jaxlib_folder + "/cuda";
  return behaves("jax.toolkit-in-jaxlib", build.jax) && process.explorer().is_directory(own) ? own
                                                                                             : "";
}

void choose_ptxas(Process& process, const JaxBuild& build, const std::string& toolkit,
                  ObjectId xla) {
  Explorer& explorer = process.explorer();
  Policy policy(explorer, build, process.real_path(xla));
  ToolUse use;
  use.name = "ptxas";
  use.framework = "jax";
  use.step = process.next_step();
  use.warns_below = Policy::kAdvised;
  use.path_first = behaves("jax.ptxas-from-path-first", build.jaxlib);
  use.must_know_gpu = behaves("jax.ptxas-unsuitable-skipped", build.jaxlib);
  use.optional =
      xla_flag(process, "--xla_gpu_unsafe_fallback_to_driver_on_ptxas_not_found") == "true";
  for (const Folder& folder :
       folders_in_order(process, build, toolkit, process.loader().objects()[xla].path)) {
    if (has(use.folders, folder.path)) {
      continue;
    }
    use.folders.push_back(folder.path);
    ToolCopy copy{join_path(folder.path, use.name), folder.found_by, {}};
    if (use.chosen || explorer.file(copy.path) == FileKind::absent) {
      continue;
    }
    copy.tool = explorer.tool(copy.path);
    const std::optional<Version>& version = copy.tool.version;
    if (version && policy.refuses(*version)) {
      use.refused_below = Policy::kRequired;
    }
    if (version && !policy.skips(*version)) {
      use.chosen = copy;
    } else {
      copy.passed_over = version ? "XLA skips this version" : "it " + copy.tool.mishap;
      use.others.push_back(copy);
    }
  }
  process.outcome().tools.push_back(std::move(use));
}

// It lies beside the folders that ptxas is sought in, but PATH plays no part.
void require_libdevice(Process& process, const JaxBuild& build, const std::string& toolkit,
                       ObjectId xla) {
  std::vector<Folder> folders =
      folders_in_order(process, build, toolkit, process.loader().objects()[xla].path);
  folders.push_back({process.world().working_directory + "/bin", ""});
  const auto holds_it = [&](const Folder& folder) {
    return folder.found_by != "PATH" &&
           process.explorer().is_file(parent_of(folder.path) + "/nvvm/libdevice/libdevice.10.bc");
  };
  const auto& tools = process.outcome().tools;
  // With no ptxas either, the cause is the same: the compiler's package is absent.
  if (std::ranges::any_of(folders, holds_it) || (!tools.empty() && !tools.back().chosen) ||
      behaves("jax.toolkit-in-jaxlib", build.jaxlib)) {
    return;
  }
  const bool is_13 = build.cuda->part(0) >= 13;
  process.object(
      {.kind = Objection::Kind::libdevice_missing,
       .subject = "libdevice.10.bc",
       .message = "JAX finds no libdevice.10.bc, which it needs for functions such as sin and exp",
       .remedy = !process.variable("CUDA_ROOT").empty()
                     ? "unset CUDA_ROOT, which names a folder without it"
                 : build.from_conda ? "install \"cuda-nvvm-tools\" from conda-forge"
                                    : std::string("reinstall ") +
                                          (is_13 ? "\"nvidia-nvvm\"" : "\"nvidia-cuda-nvcc-cu12\""),
       .symptom = "libdevice not found at",
       .confidence = Confidence::likely});
}

}  // namespace gpuwhy::startup
