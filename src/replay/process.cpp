#include "replay/process.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

constexpr const char* kDriver = "libcuda.so.1";

}  // namespace

bool Process::start() {
  const auto failure = loader_.start(world().python.executable);
  record_new_loads();
  if (failure) {
    require({.name = failure->lookup.name, .symptom = "error while loading shared libraries"},
            tl::unexpected(*failure));
  }
  return !failure;
}

void Process::attribute_to(std::string module, ImportChain chain, Phase phase) {
  module_ = std::move(module);
  chain_ = std::move(chain);
  phase_ = phase;
}

// Keeps outcome_.loads index for index with the loader's objects.
void Process::record_new_loads() {
  for (ObjectId id = outcome_.loads.size(); id < loader_.objects().size(); ++id) {
    const std::string& path = real_path(id);
    const Lookup& lookup = loader_.objects()[id].lookup;
    const bool is_nvidia = tables::family_of(lookup.name) != nullptr;
    outcome_.loads.push_back({path, lookup, crashed_ ? Phase::later : phase_, module_, chain_,
                              is_nvidia ? explorer_.release(path) : Release()});
  }
}

Opened Process::open(const std::string& name, ObjectId caller, OpenMode mode) {
  const ObjectId first_new = loader_.objects().size();
  Opened opened = loader_.open(name, caller, mode);
  const ObjectId end = loader_.objects().size();
  // cuBLASLt opens the driver as soon as it is loaded, and the CUDA 11 builds that ship an
  // unversioned NVRTC open that too. It goes on without either.
  for (ObjectId id = first_new; id < end; ++id) {
    const std::string& soname = loader_.objects()[id].library->elf->soname;
    if (soname.starts_with("libcublasLt.so.")) {
      static_cast<void>(loader_.open(kDriver, id, {.lazy = true}));
    }
    if (soname == "libcublasLt.so.11" &&
        explorer_.release(real_path(id)).version >= Version{11, 11}) {
      static_cast<void>(loader_.open("libnvrtc.so", id, {.lazy = true}));
    }
  }
  record_new_loads();
  return opened;
}

Opened Process::open_with_ctypes(const std::string& name, OpenMode mode) {
  const auto ctypes = import_extension("_ctypes");
  return open(name, ctypes && *ctypes ? **ctypes : Loader::kProgram, mode);
}

std::optional<Opened> Process::import_extension(const std::string& dotted_name, OpenMode mode) {
  const Module* module = modules_.find(dotted_name);
  if (module == nullptr || module->kind != Module::Kind::extension) {
    return std::nullopt;
  }
  return open(module->file, Loader::kProgram, mode);
}

std::string Process::framework_linked_by(const std::string& path) const {
  const Library* file = nullptr;
  for (const auto& [opened_as, library] : world().facts.libraries) {
    file = library.real_path == path && library.elf ? &library : file;
  }
  for (const FrameworkUse& framework :
       file != nullptr ? outcome_.frameworks : std::vector<FrameworkUse>()) {
    const auto is_frameworks = [&](const std::string& name) {
      const auto id = loader_.find_loaded(name);
      return id && tables::family_of(name) == nullptr &&
             is_inside(loader_.objects()[*id].path, framework.directory);
    };
    if (framework.name != module_ && std::ranges::any_of(file->elf->needed, is_frameworks)) {
      return framework.name;
    }
  }
  return "";
}

LoadFailure Process::with_owners(LoadFailure failure) {
  const bool was_loaded = failure.kind == LoadFailure::Kind::version_missing ||
                          failure.kind == LoadFailure::Kind::symbol_missing;
  if (!failure.path.empty()) {
    failure.release = explorer_.release(was_loaded || !explorer_.is_file(failure.path)
                                            ? failure.path
                                            : explorer_.library(failure.path).real_path);
  } else if (!failure.lookup.obstacles.empty()) {
    failure.release = explorer_.release(failure.lookup.obstacles.front().path);
  }
  if (!failure.lookup.requested_by.empty()) {
    failure.requester = explorer_.release(failure.lookup.requested_by);
    failure.built_on = framework_linked_by(failure.lookup.requested_by);
  }
  return failure;
}

bool Process::require(Need need, const Opened& opened) {
  need.framework = module_;
  need.chain = chain_;
  if (opened) {
    Load& load = outcome_.loads[*opened];
    if (need.range) {
      load.release = explorer_.exact_release(load.path);
    }
    need.got = load;
  } else {
    need.failure = with_owners(opened.error());
  }
  const bool met = need.met();
  if (!opened && need.failure->lookup.name == kDriver) {
    if (!outcome_.driver) {
      outcome_.driver = {module_, next_step(), {}, {}, need.failure, {}, {}};
    }
    return false;
  }
  if (opened && need.range && need.got->release.withheld) {
    add_unknown(version_withheld(need.got->path));
  } else if (opened && need.range && !need.got->release.version &&
             need.got->release.child_error.empty()) {
    add_unknown({"whether " + need.got->path + " is " + need.range->in_words(),
                 "neither its name, its package nor the library itself tells its version", true});
  }
  const auto is_repeat = [&](const Need& earlier) {
    return earlier.framework == need.framework && earlier.name == need.name &&
           (met || !earlier.met());
  };
  if (std::ranges::none_of(outcome_.needs, is_repeat)) {
    need.step = next_step();
    outcome_.needs.push_back(std::move(need));
  }
  return met;
}

bool Process::start_driver(ObjectId caller) {
  const Opened opened = open(kDriver, caller);
  if (!outcome_.driver) {
    DriverUse& use = outcome_.driver.emplace();
    use.framework = module_;
    use.step = next_step();
    const DeviceChoice choice = DeviceChoice::of(variables_);
    use.visible_devices = choice.visible;
    use.by_bus = choice.by_bus;
    use.ignores_cubins = variable("CUDA_FORCE_PTX_JIT") == "1";
    use.ignores_ptx = variable("CUDA_DISABLE_PTX_JIT") == "1";
    if (world().machine.assumed) {
      use.driver = world().machine.assumed;
    } else if (opened) {
      use.load = load_of(*opened);
      use.driver = explorer_.driver(real_path(*opened), choice);
    } else {
      use.failure = with_owners(opened.error());
    }
  }
  const std::optional<Driver>& driver = outcome_.driver->driver;
  return driver && driver->init_status.value_or(0) == 0;
}

bool Process::note_kernels(ObjectId id) {
  const GpuCode& code = explorer_.gpu_code(*loader_.objects()[id].library);
  if (!code.empty()) {
    outcome_.kernels.push_back({module_, real_path(id), code});
  }
  return !code.empty();
}

// A pool is taken on each GPU at its first allocation, and programs start on the first.
std::optional<Pool> Process::begin_pool() {
  if (outcome_.gpus().empty() || !outcome_.gpus().front().total_bytes) {
    return std::nullopt;
  }
  Pool pool;
  pool.framework = module_;
  pool.step = next_step();
  pool.gpu = outcome_.gpus().front();
  if (!pool.gpu.free_bytes) {
    add_unknown(
        {"how much of the GPU's memory is free",
         pool.gpu.is_integrated
             ? "it is the machine's own memory, of which a pool takes its share"
             : "NVML does not tell, as for a MIG slice, so the pool is held against all of it"});
  }
  pool.gpu.free_bytes = pool.gpu.free_bytes.value_or(*pool.gpu.total_bytes);
  for (const Pool& earlier : outcome_.pools) {
    *pool.gpu.free_bytes -= earlier.bytes;
  }
  return pool;
}

void Process::add_problem(Problem problem) {
  problem.framework = module_;
  problem.step = next_step();
  outcome_.problems.push_back(std::move(problem));
}

void Process::add_unknown(const Unknown& unknown) {
  // More would only bury the first.
  constexpr size_t kMostRemarks = 100;
  if (outcome_.unknowns.size() < kMostRemarks ||
      (unknown.decisive && std::ranges::none_of(outcome_.unknowns, &Unknown::decisive))) {
    add_once(outcome_.unknowns, unknown);
  }
}

}  // namespace gpuwhy::replay
