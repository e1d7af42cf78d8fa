#include "replay/gpu_packages.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/distributions.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// By the runtime or the compiler that it links. One that has the runtime built in is told by the
// release of PTX, whose major goes up with CUDA's, or by its distribution's name, or at the least
// by its newest GPU.
std::optional<Version> cuda_behind(const Library& library, const GpuCode& code,
                                   const Owner* owner) {
  constexpr int kCudaAheadOfPtx = 4;
  for (const std::string& name : library.elf->needed) {
    if (tables::library_stem(name) == "libcudart" || tables::library_stem(name) == "libnvrtc") {
      return Version::parse(before(after(name, ".so."), "."));
    }
  }
  std::optional<Version> least;
  for (const GpuCodeGroup& group : code) {
    for (const GpuTarget& target : group.targets) {
      if (target.ptx) {
        return Version{target.ptx->part(0) + kCudaAheadOfPtx};
      }
      least = std::max(least, tables::first_toolkit_for({target.number / 10, target.number % 10}));
    }
  }
  if (const auto named = owner != nullptr ? cuda_major_in(owner->name) : std::nullopt) {
    return Version{*named};
  }
  return least ? std::optional(least->first(1)) : std::nullopt;
}

// For one that has no kernels, and compiles with what it requires.
std::optional<Version> cuda_required(const std::vector<std::string>& requirements) {
  std::optional<Version> least;
  for (const std::string& each : requirements) {
    const std::string name = requirement_name(each);
    const auto lowest =
        name == "cuda-toolkit" || name == "cuda-bindings" ? lowest_admitted(each) : std::nullopt;
    if (const int major = lowest ? lowest->part(0) : cuda_major_in(name).value_or(0); major > 0) {
      least = std::max(least.value_or(Version()), Version{major});
    }
  }
  return least;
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

// Hopper and what came after have instructions that only kernels of their own can use.
bool is_for_newest_gpus(const Kernels& kernels) {
  constexpr int kHopper = 90;
  return std::ranges::all_of(kernels.code, [](const GpuCodeGroup& group) {
    return std::ranges::all_of(group.targets,
                               [](const GpuTarget& each) { return each.number >= kHopper; });
  });
}

bool is_judged_by_files(const std::string& name) {
  const registry::Entry* entry = registry::of_module(name);
  return entry == nullptr || (!entry->has_start_up() && entry->role != registry::Role::dependency);
}

class FileJudge {
 public:
  FileJudge(Process& process, Preloads& preloads, std::string name, const ImportedPackage& package)
      : process_(process),
        explorer_(process.explorer()),
        outcome_(process.outcome()),
        preloads_(preloads),
        name_(std::move(name)),
        package_(package),
        entry_(registry::of_module(name_)),
        is_installed_(contains(package.places.front(), "-packages/")) {
    // The user's own directories may be huge, and hold the leftovers of old builds.
    for (const std::string& place : is_installed_ ? package.places : std::vector<std::string>()) {
      for (const std::string& path : explorer_.gpu_files(place)) {
        if (explorer_.library(path).elf) {
          add_once(files_, path);
        }
      }
    }
  }

  // Its kernels may be in a wheel of their own, whose library its extensions link.
  void add_linked_files(const std::vector<std::string>& loaded) {
    const bool is_open = files_.empty() && is_installed_ && explorer_.world().knows_whole_programs;
    for (const std::string& path : is_open ? loaded : std::vector<std::string>()) {
      if (tables::family_of(path) == nullptr && contains(path, "-packages/") &&
          explorer_.library(path).elf && !explorer_.gpu_code(explorer_.library(path)).empty()) {
        files_.push_back(path);
      }
    }
  }

  // `is_device_its`: the device that the program names can only be meant for such a package.
  void judge(const std::vector<std::string>& loaded, bool may_start, bool is_device_its) {
    process_.attribute_to(name_, {}, Phase::first_use);
    add_linked_files(loaded);
    const bool is_on_framework =
        (entry_ != nullptr && !entry_->companion_of.empty()) ||
        std::ranges::any_of(files_, [&](const std::string& path) {
          return framework_under(process_, explorer_.library(path)) != nullptr;
        });
    if (may_start && !files_.empty() && !is_on_framework) {
      start_on_its_own(wants_gpu(is_device_its));
    }
    note_kernels(is_on_framework);
  }

  // Only the registry can tell that a package without GPU code has builds with some.
  void judge_as_cpu_build(bool is_device_its) {
    if (files_.empty() && is_installed_ && entry_ != nullptr && !entry_->pypi.gpu_build.empty() &&
        wants_gpu(is_device_its) && explorer_.world().knows_whole_programs) {
      FrameworkUse use = describe(package_.places.front() + "/__init__.py");
      use.cpu_only = use.asked_for_gpu = true;
      // A repair's trial has no files of the build that it brings.
      if (std::ranges::none_of(explorer_.world().packages, [&](const Package& each) {
            return entry_->is_wheel(each.name) && each.metadata.empty();
          })) {
        outcome_.frameworks.push_back(std::move(use));
      }
    }
  }

 private:
  [[nodiscard]] bool wants_gpu(bool is_device_its) const {
    return package_.is_called_for_gpu || (package_.is_direct && is_device_its) ||
           (entry_ != nullptr && ((entry_->needs_gpu && package_.is_direct) ||
                                  process_.program_mentions(entry_->wants_gpu_if)));
  }

  FrameworkUse describe(const std::string& file) {
    FrameworkUse use;
    use.name = name_;
    use.title = entry_ != nullptr && entry_->name == name_ ? entry_->title : name_;
    use.directory = package_.places.front().ends_with(".so") ? parent_of(package_.places.front())
                                                             : package_.places.front();
    use.build = name_;
    if (const Owner* owner = explorer_.release(file).owner()) {
      use.distribution = owner->name;
      use.version = owner->version;
      use.build = owner->label();
      use.from_conda = owner->conda;
    }
    use.step = process_.next_step();
    return use;
  }

  void start_on_its_own(bool is_wanted) {
    FrameworkUse use = describe(files_.front());
    const bool dies_at_import =
        outcome_.driver && outcome_.driver->framework == name_ && outcome_.driver->failure;
    use.may_stay_on_cpu = !is_wanted && !dies_at_import;
    // Of builds for several CUDAs it can pick the one that the driver runs.
    for (const std::string& path : files_) {
      const Library& library = explorer_.library(path);
      const auto cuda = cuda_behind(library, explorer_.gpu_code(library),
                                    explorer_.release(files_.front()).owner());
      use.cuda = cuda && (!use.cuda || *cuda < *use.cuda) ? cuda : use.cuda;
    }
    if (!use.cuda && explorer_.world().knows_whole_programs) {
      use.cuda = cuda_required(requirements_behind(explorer_, files_.front()));
    }
    outcome_.frameworks.push_back(use);
    process_.start_driver(Loader::kProgram);
    if (explorer_.world().knows_whole_programs) {
      open_by_path(is_wanted);
    }
  }

  // It opens these files itself, as plugins or with ctypes. One that loads may be the one it picks.
  void open_by_path(bool is_wanted) {
    if (std::ranges::any_of(files_,
                            [&](const std::string& path) {
                              return std::ranges::count(outcome_.loads, path, &Load::path) > 0;
                            }) ||
        std::ranges::any_of(outcome_.needs, [&](const Need& each) {
          return each.framework == name_ && !each.met();
        })) {
      return;
    }
    process_.attribute_to(name_, {}, Phase::later);
    std::optional<Opened> failed;
    for (const std::string& path : files_) {
      const Opened opened = preloads_.with_help(
          name_, [&] { return process_.open_with_ctypes(path, {.lazy = true}); });
      const bool is_absent = !opened && opened.error().kind == LoadFailure::Kind::not_found;
      const tables::Family* family =
          is_absent ? tables::family_of(opened.error().lookup.name) : nullptr;
      if (family == nullptr || family->belongs_to_driver()) {
        return;
      }
      failed = failed.value_or(opened);
    }
    process_.require({.name = failed->error().lookup.name,
                      .confidence = Confidence::likely,
                      .only_for = is_wanted ? "" : "its GPU code"},
                     *failed);
  }

  void note_kernels(bool is_on_framework) {
    for (const std::string& path : outcome_.gpus().empty() ? std::vector<std::string>() : files_) {
      // A large package has dozens, and one that runs settles it.
      if (!has_code_for_the_gpu(outcome_, name_) &&
          std::ranges::count(outcome_.kernels, path, &Kernels::path) == 0) {
        if (const GpuCode& code = explorer_.gpu_code(explorer_.library(path)); !code.empty()) {
          outcome_.kernels.push_back({name_, path, code});
        }
      }
    }
    // Such kernels, where the package imports without them, only speed it up.
    const bool is_optional = is_on_framework && !package_.needs_kernels &&
                             std::ranges::all_of(outcome_.kernels, [&](const Kernels& each) {
                               return each.framework != name_ || is_for_newest_gpus(each);
                             });
    if (is_optional || (!package_.is_needed && !package_.is_direct)) {
      std::erase_if(outcome_.kernels, [&](const Kernels& each) { return each.framework == name_; });
    }
    for (Kernels& kernels : outcome_.kernels) {
      if (kernels.framework == name_) {
        const registry::Entry* base =
            is_installed_ ? nullptr : framework_under(process_, explorer_.library(kernels.path));
        kernels.is_wanted = package_.is_direct || !is_installed_;
        kernels.rebuild_with = base != nullptr ? base->architectures_variable : "";
      }
    }
  }

  Process& process_;
  Explorer& explorer_;
  Outcome& outcome_;
  Preloads& preloads_;
  std::string name_;
  const ImportedPackage& package_;
  const registry::Entry* entry_;
  bool is_installed_;
  std::vector<std::string> files_;
};

// A package whose sources are followed can still have steps for what comes later.
void run_later_steps(Process& process, const std::string& name) {
  const registry::Entry* entry = registry::find(name);
  const Module* module = process.modules().find(name);
  if (entry != nullptr && !entry->has_start_up() && !entry->later.empty() &&
      is_installed_package(module)) {
    process.attribute_to(name, {}, Phase::later);
    const std::unique_ptr<Framework> steps = make_from_steps(process, *module, *entry);
    steps->import();
    steps->later_use();
  }
}

}  // namespace

void judge_by_files(Process& process, Preloads& preloads, const Table<ImportedPackage>& packages,
                    bool asks_for_cuda) {
  Outcome& outcome = process.outcome();
  // With a framework in the program, "cuda" may well be meant for that.
  const bool is_device_theirs = asks_for_cuda && outcome.frameworks.empty();
  std::set<std::string> with_kernels;
  std::ranges::transform(outcome.kernels, std::inserter(with_kernels, with_kernels.end()),
                         &Kernels::framework);
  Table<std::vector<std::string>> loaded_for;
  for (const Load& load : outcome.loads) {
    loaded_for[load.on_behalf_of].push_back(load.path);
  }
  for (const bool directly : {true, false}) {
    // What only other packages import is searched where nothing else has led to the GPU.
    const bool may_start = directly || outcome.frameworks.empty();
    for (const auto& [name, package] : packages) {
      const bool starts = may_start && (directly || package.is_needed);
      if (package.is_direct == directly && !package.places.empty() && is_judged_by_files(name) &&
          (starts || with_kernels.contains(name))) {
        FileJudge(process, preloads, name, package)
            .judge(loaded_for[name], starts, is_device_theirs);
      }
    }
  }
  const bool is_device_unclaimed = asks_for_cuda && outcome.frameworks.empty();
  for (const auto& [name, package] : packages) {
    if (package.is_direct && !package.places.empty() && registry::find(name) != nullptr &&
        is_judged_by_files(name)) {
      FileJudge(process, preloads, name, package).judge_as_cpu_build(is_device_unclaimed);
    }
    if (process.world().knows_whole_programs && (package.is_direct || package.is_needed)) {
      run_later_steps(process, name);
    }
  }
}

std::vector<std::string> installed_gpu_packages(Explorer& explorer) {
  std::vector<std::string> names;
  ModuleFinder modules(explorer);
  for (const SearchEntry& entry : explorer.world().python.search_path) {
    if (!contains(entry.path + "/", "-packages/") || !explorer.world().knows_whole_programs) {
      continue;
    }
    for (const std::string& file : explorer.listing(entry.path)) {
      const std::string name(before(file, "/"));
      if (file.ends_with('/') && !contains(name, ".") && is_judged_by_files(name) &&
          is_installed_package(modules.find(name)) &&
          !explorer.gpu_files(join_path(entry.path, name)).empty()) {
        add_once(names, name);
      }
    }
  }
  return names;
}

}  // namespace gpuwhy::replay
