#include "replay/gpu_packages.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// By the runtime that it links. One that has the runtime built in is told by the release of PTX,
// whose major goes up with CUDA's.
std::optional<Version> cuda_behind(const Library& library, const GpuCode& code) {
  constexpr int kCudaAheadOfPtx = 4;
  for (const std::string& name : library.elf->needed) {
    if (tables::library_stem(name) == "libcudart") {
      return Version::parse(before(after(name, ".so."), "."));
    }
  }
  for (const GpuCodeGroup& group : code) {
    if (const GpuTarget* ptx =
            find_where(group.targets, [](const GpuTarget& each) { return each.ptx.has_value(); })) {
      return Version{ptx->ptx->part(0) + kCudaAheadOfPtx};
    }
  }
  return std::nullopt;
}

// Null where it is not built on one.
const registry::Entry* framework_under(Process& process, const Library& library) {
  for (const FrameworkUse& use : process.outcome().frameworks) {
    const registry::Entry* entry = registry::find(use.name);
    if (entry != nullptr && entry->has_extensions &&
        std::ranges::any_of(library.elf->needed, [&](const std::string& name) {
          const auto id = process.loader().find_loaded(name);
          return id && tables::family_of(name) == nullptr &&
                 is_inside(process.loader().objects()[*id].path, use.directory);
        })) {
      return entry;
    }
  }
  return nullptr;
}

bool has_code_for_the_gpu(const Outcome& outcome, const std::string& package) {
  const std::vector<Gpu>& gpus = outcome.gpus();
  const auto runs = [&](const GpuCodeGroup& group) {
    return std::ranges::any_of(group.targets, [&](const GpuTarget& each) {
      return each.runs_on(*gpus.front().capability);
    });
  };
  return !gpus.empty() && gpus.front().capability &&
         std::ranges::any_of(outcome.kernels, [&](const Kernels& each) {
           return each.framework == package && std::ranges::all_of(each.code, runs);
         });
}

void start_on_its_own(Process& process, const ImportedPackage& package, const Module& module,
                      const std::vector<std::string>& files) {
  Explorer& explorer = process.explorer();
  FrameworkUse use;
  use.name = use.title = package.name;
  use.directory = module.directories.empty() ? module.root.path : module.directories.front();
  use.may_stay_on_cpu = !package.wants_gpu;
  // Of builds for several CUDAs it can pick the one that the driver runs.
  for (const std::string& path : files) {
    const Library& library = explorer.library(path);
    const auto cuda = cuda_behind(library, explorer.gpu_code(library));
    use.cuda = cuda && (!use.cuda || *cuda < *use.cuda) ? cuda : use.cuda;
  }
  const Owner* owner = explorer.release(files.front()).owner();
  use.version = owner != nullptr ? owner->version : "";
  use.from_conda = owner != nullptr && owner->conda;
  use.step = process.next_step();
  process.outcome().frameworks.push_back(use);
  process.start_driver(Loader::kProgram);
}

}  // namespace

void judge_by_files(Process& process, const ImportedPackage& package) {
  const Module* module = process.modules().find(package.name);
  const registry::Entry* entry = registry::of_module(package.name);
  if (module == nullptr || module->root.origin == SearchEntry::Origin::standard_library ||
      (entry != nullptr && (entry->has_start_up() || entry->role == registry::Role::dependency)) ||
      (module->directories.empty() && module->kind != Module::Kind::extension) ||
      module->kind == Module::Kind::namespace_package) {
    return;
  }
  Explorer& explorer = process.explorer();
  Outcome& outcome = process.outcome();
  const bool is_installed = contains(module->file, "-packages/");
  // The user's own directories may be huge, and hold the leftovers of old builds.
  std::vector<std::string> files =
      is_installed ? explorer.gpu_files(module->directories.empty() ? module->file
                                                                    : module->directories.front())
                   : std::vector<std::string>();
  std::erase_if(files, [&](const std::string& path) { return !explorer.library(path).elf; });
  process.attribute_to(package.name, {}, Phase::first_use);
  const bool is_on_framework =
      entry != nullptr || std::ranges::any_of(files, [&](const std::string& path) {
        return framework_under(process, explorer.library(path)) != nullptr;
      });
  if (package.is_direct && !files.empty() && !is_on_framework) {
    start_on_its_own(process, package, *module, files);
  }
  for (const std::string& path : outcome.gpus().empty() ? std::vector<std::string>() : files) {
    // A large package has dozens, and one that runs settles it.
    if (!has_code_for_the_gpu(outcome, package.name) &&
        std::ranges::count(outcome.kernels, path, &Kernels::path) == 0) {
      if (const GpuCode& code = explorer.gpu_code(explorer.library(path)); !code.empty()) {
        outcome.kernels.push_back({package.name, path, code});
      }
    }
  }
  for (Kernels& kernels : outcome.kernels) {
    if (kernels.framework == package.name) {
      const registry::Entry* base =
          is_installed ? nullptr : framework_under(process, explorer.library(kernels.path));
      kernels.is_wanted = package.is_direct || !is_installed;
      kernels.rebuild_with = base != nullptr ? base->architectures_variable : "";
    }
  }
}

}  // namespace gpuwhy::replay
