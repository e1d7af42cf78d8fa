#include "replay/frameworks/xla_compilers.hpp"

#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::behaves;

constexpr const char* kByDefault = "XLA's default directories";

struct Directory {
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

// A directory that the framework names displaces the one in XLA_FLAGS.
std::vector<Directory> toolkit_roots(Process& process, const Xla& xla) {
  std::vector<Directory> roots;
  if (!xla.toolkit.empty()) {
    roots.push_back({xla.toolkit, xla.toolkit == process.variable("CUDA_ROOT")
                                      ? "CUDA_ROOT"
                                      : "JAX's own directory"});
  } else if (std::string flagged = xla_flag(process, "--xla_gpu_cuda_data_dir"); !flagged.empty()) {
    roots.push_back({flagged, "XLA_FLAGS"});
  }
  std::vector<std::string> defaults{"/usr/local/cuda"};
  const std::string beside = parent_of(process.loader().objects()[xla.library].path);
  if (behaves("jax.ptxas-from-wheel-root", xla.jaxlib)) {
    const std::string wheel = xla.cuda_major >= 13 ? "/nvidia/cu13" : "/nvidia/cuda_nvcc";
    defaults.insert(defaults.end(), {beside + "/.." + wheel, beside + "/../.." + wheel});
  }
  if (behaves("jax.ptxas-from-later-roots", xla.jaxlib)) {
    defaults.insert(defaults.begin() + 1, "/opt/cuda");
    defaults.insert(defaults.end(),
                    {beside + "/cuda", beside + "/../../../..", beside + "/../../../../.."});
  }
  for (const std::string& root : defaults) {
    roots.push_back({root, kByDefault});
  }
  for (Directory& root : roots) {
    root.path = normal_path(join_path(process.world().working_directory, root.path));
  }
  return roots;
}

std::vector<Directory> program_directories(Process& process, const Xla& xla) {
  std::vector<Directory> directories = toolkit_roots(process, xla);
  for (Directory& directory : directories) {
    directory.path = join_path(directory.path, "bin");
  }
  const bool path_first = directories.front().found_by == kByDefault ||
                          behaves("jax.ptxas-from-path-first", xla.jaxlib);
  auto at = directories.begin() + (path_first ? 0 : 1);
  for (const std::string& directory : words(process.variable("PATH"), ":")) {
    at = directories.insert(
             at, {normal_path(join_path(process.world().working_directory, directory)), "PATH"}) +
         1;
  }
  return directories;
}

// These releases link with the first nvlink that they find, though it be older than their ptxas.
void check_nvlink(Process& process, const Xla& xla, const ToolUse& ptxas) {
  if (!ptxas.chosen || !behaves("jax.links-with-any-nvlink", xla.jaxlib) ||
      xla_flag(process, "--xla_gpu_force_compilation_parallelism") == "1") {
    return;
  }
  const std::string* directory = find_where(ptxas.directories, [&](const std::string& each) {
    return process.explorer().is_file(each + "/nvlink");
  });
  const auto version =
      directory != nullptr ? process.explorer().tool(*directory + "/nvlink").version : std::nullopt;
  const Version& compiler = *ptxas.chosen->tool.version;
  if (version && version->first(2) < compiler.first(2)) {
    process.add_problem(
        {.code = Code::ptxas_too_old,
         .subject = "nvlink",
         .message = xla.title + " will link with nvlink " + version->text() +
                    ", which refuses the code of its ptxas " + compiler.text(),
         .fixes = {{SetVariable{"XLA_FLAGS",
                                std::string(trimmed(process.variable("XLA_FLAGS") +
                                                    " --xla_gpu_force_compilation_parallelism=1"))},
                    "compile without nvlink"}},
         .symptom = "newer than toolkit",
         .path = *directory + "/nvlink",
         .fatal = xla.only_for.empty(),
         .confidence = Confidence::likely});
  }
}

// What XLA does with an old ptxas changed between releases at points that no changelog gives. Its
// messages tell, but finding them means reading the whole library, so only an old ptxas causes it.
class Policy {
 public:
  Policy(Process& process, const Xla& xla)
      : explorer_(process.explorer()), release_(xla.jaxlib), xla_(process.real_path(xla.library)) {}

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

void choose_ptxas(Process& process, const Xla& xla) {
  Explorer& explorer = process.explorer();
  Policy policy(process, xla);
  ToolUse use;
  use.name = "ptxas";
  use.framework = xla.framework;
  use.only_for = xla.only_for;
  use.step = process.next_step();
  use.warns_below = Policy::kAdvised;
  use.path_first = behaves("jax.ptxas-from-path-first", xla.jaxlib);
  use.must_know_gpu = behaves("jax.ptxas-unsuitable-skipped", xla.jaxlib);
  use.optional =
      xla_flag(process, "--xla_gpu_unsafe_fallback_to_driver_on_ptxas_not_found") == "true";
  for (const Directory& directory : program_directories(process, xla)) {
    if (has(use.directories, directory.path)) {
      continue;
    }
    use.directories.push_back(directory.path);
    ToolCopy copy{join_path(directory.path, use.name), directory.found_by, {}};
    copy.yields_to_path = directory.found_by == "PATH" || directory.found_by == kByDefault;
    if (use.chosen || explorer.file(copy.path) == FileKind::absent) {
      continue;
    }
    copy.tool = explorer.tool(copy.path);
    const std::optional<Version>& version = copy.tool.version;
    if (!version && copy.tool.withheld) {
      process.add_unknown(version_withheld(copy.path));
      return;
    }
    if (version && policy.refuses(*version)) {
      use.refused_below = Policy::kRequired;
    }
    if (version && !policy.skips(*version)) {
      use.chosen = copy;
    } else {
      copy.passed_over = version ? "XLA skips this version" : "it " + copy.tool.child_error;
      use.others.push_back(copy);
    }
  }
  check_nvlink(process, xla, use);
  process.outcome().tools.push_back(std::move(use));
}

void require_libdevice(Process& process, const Xla& xla) {
  std::vector<Directory> roots = toolkit_roots(process, xla);
  roots.push_back({process.world().working_directory, ""});
  const auto holds_it = [&](const Directory& root) {
    return process.explorer().is_file(root.path + "/nvvm/libdevice/libdevice.10.bc");
  };
  const auto lacks_ptxas = [&](const ToolUse& use) {
    return use.framework == xla.framework && !use.chosen;
  };
  // With no ptxas either, the cause is the same: the compiler's package is absent.
  if (std::ranges::any_of(roots, holds_it) ||
      std::ranges::any_of(process.outcome().tools, lacks_ptxas) ||
      (xla.framework == "jax" && behaves("jax.toolkit-in-jaxlib", xla.jaxlib)) ||
      process.explorer().is_file(process.world().working_directory + "/libdevice.10.bc")) {
    return;
  }
  const std::string wheel =
      xla.cuda_major >= 13 ? "nvidia-nvvm" : "nvidia-cuda-nvcc-cu" + std::to_string(xla.cuda_major);
  Fix fix = Install{{wheel}};
  if (roots.front().found_by == "CUDA_ROOT") {
    fix = Fix(SetVariable{"CUDA_ROOT"}).noting("it names a directory without libdevice");
  } else if (xla.from_conda) {
    fix = Install{{"cuda-nvvm-tools"}, Installer::conda};
  }
  if (xla.toolkit.empty() && !behaves("jax.ptxas-from-later-roots", xla.jaxlib)) {
    fix.then(
        Manual{"add --xla_gpu_cuda_data_dir=DIRECTORY to XLA_FLAGS, for the directory that holds "
               "its nvvm/"});
  }
  process.add_problem(
      {.code = Code::libdevice_missing,
       .subject = "libdevice.10.bc",
       .message = xla.title + " finds no libdevice.10.bc, which it needs for " +
                  (xla.only_for.empty() ? "functions such as sin and exp" : xla.only_for),
       .fixes = {fix},
       .symptom = "libdevice not found at",
       .fatal = xla.only_for.empty(),
       .confidence = Confidence::likely});
}

}  // namespace gpuwhy::replay
