#include "repair/repair.hpp"

#include "model/tables.hpp"
#include "repair/candidates.hpp"
#include "replay/hook.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

constexpr int kMostRounds = 10;

bool are_of_a_kind(const std::string& first, const std::string& second) {
  const tables::Family* family = tables::family_of(first);
  return family != nullptr ? family == tables::family_of(second)
                           : base_name(first) == base_name(second);
}

// By its usual name, which outlasts an upgrade of the driver.
std::string path_of(const Load& load) {
  const std::string& directory = load.lookup.place.directory;
  return directory.empty() || contains(load.lookup.name, "/")
             ? load.path
             : normal_path(join_path(directory, load.lookup.name));
}

class HookMaker {
 public:
  HookMaker(InstalledSimulator& simulator, const Attempt& attempt)
      : simulator_(simulator),
        good_(*attempt.trial),
        hook_(replay::active_hook(simulator.explorer())),
        packages_(attempt.fix) {
    std::erase_if(packages_.actions, std::not_fn(&Action::changes_packages));
  }

  // False where no hook should do it.
  bool take_over(const std::string& name, const std::optional<std::string>& value) {
    const World& world = simulator_.world();
    if (name == "PATH") {
      const std::string added =
          value->substr(0, value->size() - value_of(world.variables, name).size());
      for (const std::string& directory : words(added, ":")) {
        add_once(hook_.tool_directories, directory);
      }
    } else if (name.starts_with("PYTHON")) {
      for (const SearchEntry& entry : world.python.search_path) {
        if (std::ranges::count(good_.world.python.search_path, entry.path, &SearchEntry::path) ==
            0) {
          add_once(hook_.hidden, entry.path);
        }
      }
    } else if (!name.starts_with("LD_")) {
      std::erase_if(hook_.settings, [&](const Hook::Setting& each) { return each.name == name; });
      hook_.settings.push_back({name, optional_value(world.variables, name), value});
    }
    // Which GPU a job gets is for each launch to say.
    return name != "CUDA_VISIBLE_DEVICES";
  }

  // Each round preloads, of the library that is still at fault, the copy that the fix gave.
  std::optional<Hook> completed() {
    for (int round = 0; round < kMostRounds; ++round) {
      const TrialPointer trial = simulator_.with_hook(packages_, hook_);
      if (!trial || !trial->is_known) {
        break;
      }
      const Finding* fault = first_new_fault(good_, *trial);
      if (fault == nullptr) {
        add_other_wheels();
        return simulator_.harms_others(packages_, hook_) ? std::nullopt : std::optional(hook_);
      }
      const size_t before = hook_.preloads.size() + hook_.triggers.size();
      add_preloads_for(*fault);
      add_triggers(*trial, *fault);
      if (hook_.preloads.size() + hook_.triggers.size() == before) {
        break;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Load* good_load(const std::string& name) const {
    for (const Outcome& outcome : good_.outcomes) {
      if (const Load* load = find_where(
              outcome.loads, [&](const Load& each) { return base_name(each.lookup.name) == name; });
          load != nullptr && outcome.framework(framework_) != nullptr) {
        return load;
      }
    }
    return nullptr;
  }

  // What a library links comes before it, or the loader would seek that along the faulty path.
  void add_preload(const std::string& path, int depth = 0) {
    constexpr int kDeepest = 8;
    const std::optional<ElfSummary>& elf = good_.explorer->library(path).elf;
    if (!elf || depth > kDeepest || has(hook_.preloads, path)) {
      return;
    }
    for (const std::string& name : elf->needed) {
      const tables::Family* family = tables::family_of(name);
      const std::string beside = join_path(parent_of(path), name);
      if (family == nullptr || family->belongs_to_driver()) {
        continue;
      }
      if (const Load* load = good_load(name)) {
        add_preload(path_of(*load), depth + 1);
      } else if (good_.explorer->is_file(beside)) {
        add_preload(beside, depth + 1);
      }
    }
    add_once(hook_.preloads, path);
  }

  void add_with_parts(const std::string& path) {
    for (const std::string& file : with_parts(*good_.explorer, path)) {
      add_preload(file);
    }
  }

  void add_preloads_for(const Finding& fault) {
    framework_ = fault.framework;
    if (const Load* load = good_load(fault.subject)) {
      add_with_parts(path_of(*load));
    }
  }

  // Any later, and a package's own copy would be mapped beside the one that is preloaded.
  void add_triggers(const Trial& bad, const Finding& fault) {
    const std::string site = simulator_.world().python.own_site();
    add_once(hook_.triggers, fault.framework);
    for (const Outcome& outcome : bad.outcomes) {
      for (const Load& load : outcome.loads) {
        const std::optional<ElfSummary>& elf = bad.explorer->library(load.path).elf;
        const bool brings_it = are_of_a_kind(load.lookup.name, fault.subject) ||
                               (elf && has(elf->needed, fault.subject));
        if (brings_it && load.on_behalf_of != replay::kHookModule &&
            load.on_behalf_of != "python") {
          add_once(hook_.triggers, load.on_behalf_of);
        }
      }
      for (const Need& need : outcome.needs) {
        for (const Copy& copy : need.copies) {
          const std::string top(before(before(after(copy.directory, site + "/"), "/"), ".libs"));
          if (!top.empty() && top != "nvidia" && are_of_a_kind(copy.name, fault.subject)) {
            add_once(hook_.triggers, top);
          }
        }
      }
    }
  }

  // The replay ends at the start-up, but a program that finds no wheel goes on to miss the others.
  void add_other_wheels() {
    const FrameworkUse* user = good_.framework(framework_);

    const std::vector<std::string> had =
        words(value_of(simulator_.world().variables, "LD_LIBRARY_PATH"), ":");
    std::vector<std::string> directories =
        words(value_of(good_.world.variables, "LD_LIBRARY_PATH"), ":");
    std::erase_if(directories, [&](const std::string& each) {
      return has(had, each) || !contains(each, "/nvidia/");
    });
    if (user == nullptr || !user->cuda || directories.size() < 2) {
      return;
    }
    const Hook narrow = hook_;
    for (const char* key :
         {"cudart", "nvrtc", "cublas", "cufft", "curand", "cusparse", "cusolver"}) {
      const std::string name = tables::family(key).soname(user->cuda->part(0));
      if (const std::string* directory = find_where(directories, [&](const std::string& each) {
            return good_.explorer->is_file(join_path(each, name));
          })) {
        add_with_parts(join_path(*directory, name));
      }
    }
    const TrialPointer trial = simulator_.with_hook(packages_, hook_);
    const bool all_load =
        trial && std::ranges::all_of(hook_.preloads, [&](const std::string& path) {
          return std::ranges::any_of(trial->outcomes, [&](const Outcome& outcome) {
            return std::ranges::count(outcome.loads, trial->explorer->library(path).real_path,
                                      &Load::path) > 0;
          });
        });
    hook_ = all_load && first_new_fault(good_, *trial) == nullptr ? hook_ : narrow;
  }

  InstalledSimulator& simulator_;
  const Trial& good_;
  Hook hook_;
  Fix packages_;
  std::string framework_;  // The one whose fault is in hand.
};

}  // namespace

std::optional<Hook> hook_for(InstalledSimulator& simulator, const Attempt& attempt) {
  HookMaker maker(simulator, attempt);
  for (const auto& [name, value] : attempt.fix.variables()) {
    if (!maker.take_over(name, value)) {
      return std::nullopt;
    }
  }
  return maker.completed();
}

}  // namespace gpuwhy::repair
