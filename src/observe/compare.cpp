#include "model/tables.hpp"
#include "observe/replay_seen.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {
namespace {

using State = SeenLibrary::State;

constexpr const char* kDriver = "libcuda.so.1";

struct Comparison {
  Explorer& explorer;
  SeenProcess& process;
  const CompareOptions& options;
  Outcome& outcome;
  Observation& observation;

  void run() {
    describe_libraries();
    note_unpredicted();
    for (Load& load : outcome.loads) {
      if (load.lookup.place.stage != FoundBy::program && is_compared(load.lookup.name)) {
        compare_load(load);
      }
    }
    for (Need& need : outcome.needs) {
      correct_need(need);
    }
    if (outcome.driver && !explorer.world().machine.assumed) {
      correct_driver(*outcome.driver);
    }
    for (ToolUse& use : outcome.tools) {
      correct_tool(use);
    }
  }

  [[nodiscard]] bool is_compared(const std::string& name) const {
    return options.all_loads || tables::family_of(name) != nullptr;
  }

  // The name by which the loader takes two files for the same library.
  std::string soname_of(const std::string& path) {
    const auto& elf = explorer.library(path).elf;
    return elf && !elf->soname.empty() ? elf->soname : std::string(base_name(path));
  }

  void describe_libraries() {
    for (SeenLibrary& library : process.libraries) {
      if (library.state == State::loaded && is_compared(library.lookup.name)) {
        library.lookup.name = process.is_running ? soname_of(library.path) : library.lookup.name;
        const bool was_asked = explorer.world().facts.asked_releases.contains(library.path);
        library.release =
            was_asked ? explorer.exact_release(library.path) : explorer.release(library.path);
      }
    }
  }

  void note(Difference::Kind kind, const std::string& name, const std::string& predicted,
            const std::string& seen) {
    if (std::ranges::none_of(observation.differences, [&](const Difference& each) {
          return each.name == name && each.seen == seen;
        })) {
      observation.differences.push_back({kind, process.id, name, predicted, seen});
    }
  }

  [[nodiscard]] const SeenLibrary* seen_file(const std::string& path) const {
    return find_where(process.libraries,
                      [&](const SeenLibrary& each) { return each.path == path; });
  }

  const SeenLibrary* loaded_as(const std::string& name) {
    return find_where(process.libraries, [&](const SeenLibrary& each) {
      return each.state == State::loaded &&
             tables::library_stem(each.lookup.name) == tables::library_stem(name) &&
             (each.lookup.name == name || soname_of(each.path) == name);
    });
  }

  // Null where the process has the predicted file, or none of its name.
  const SeenLibrary* loaded_instead_of(const Load& load) {
    const SeenLibrary* same = seen_file(load.path);
    return same != nullptr && same->is_mapped() ? nullptr : loaded_as(soname_of(load.path));
  }

  const SeenLibrary* missed(const Load& load) {
    return seen_file(load.path) != nullptr || loaded_as(soname_of(load.path)) != nullptr
               ? nullptr
               : find_where(process.libraries, [&](const SeenLibrary& each) {
                   return each.state == State::not_found && each.lookup.name == load.lookup.name;
                 });
  }

  static Load as_load(const SeenLibrary& library, Load load) {
    load.path = library.path;
    load.lookup = library.lookup;
    load.release = library.release;
    load.chain.clear();
    return load;
  }

  // A real program keeps loading after start-up, so only loads before the last predicted one count.
  void note_unpredicted() {
    std::vector<const SeenLibrary*> unexplained;
    for (const SeenLibrary& library : process.libraries) {
      if (process.is_running || library.state != State::loaded ||
          !is_compared(library.lookup.name)) {
        continue;
      }
      const Load* load = find_where(outcome.loads, [&](const Load& each) {
        return each.path == library.path ||
               (is_compared(each.lookup.name) && loaded_instead_of(each) == &library);
      });
      if (load == nullptr && !was_predicted_to_fail(library)) {
        unexplained.push_back(&library);
      } else if (load != nullptr && load->phase != Phase::later) {
        for (const SeenLibrary* each : std::exchange(unexplained, {})) {
          note(Difference::Kind::not_predicted, each->lookup.name, "", each->path);
        }
      }
    }
  }

  [[nodiscard]] bool was_predicted_to_fail(const SeenLibrary& library) const {
    return std::ranges::any_of(outcome.needs, [&](const Need& need) {
      return need.failure && (need.failure->lookup.name == library.lookup.name ||
                              need.failure->path == library.path);
    });
  }

  // Whether the process has come past the import that was to load this.
  [[nodiscard]] bool is_past(const Load& load) const {
    const bool is_stale = std::ranges::any_of(process.libraries, &SeenLibrary::is_stale);
    return load.phase == Phase::import && !is_stale &&
           (options.ended_well ||
            std::any_of(outcome.loads.begin() + (&load - outcome.loads.data()), outcome.loads.end(),
                        [&](const Load& later) {
                          return later.on_behalf_of == load.on_behalf_of &&
                                 later.phase == Phase::import &&
                                 explorer.world().in_environment(later.path) &&
                                 seen_file(later.path) != nullptr;
                        }));
  }

  void compare_load(Load& load) {
    const std::string name = soname_of(load.path);
    if (const SeenLibrary* other = loaded_instead_of(load)) {
      note(Difference::Kind::other_file, name, load.path, other->path);
      load = as_load(*other, load);
    } else if (missed(load) != nullptr) {
      note(Difference::Kind::not_found, name, load.path, "");
    } else if (seen_file(load.path) == nullptr && is_past(load)) {
      note(Difference::Kind::not_loaded, name, load.path, "");
    }
  }

  // Null unless the process shows that the failure did not happen.
  const SeenLibrary* loaded_despite(const LoadFailure& failure, const std::string& wanted) {
    const SeenLibrary* culprit = loaded_as(std::string(base_name(failure.lookup.name)));
    const bool is_other =
        culprit != nullptr &&
        (failure.kind == LoadFailure::Kind::not_found ||
         (!failure.path.empty() && explorer.library(failure.path).real_path != culprit->path));
    const SeenLibrary* library = is_other ? loaded_as(wanted) : nullptr;
    if (library != nullptr) {
      note(Difference::Kind::found, culprit->lookup.name, failure.path, culprit->path);
    }
    return library;
  }

  void correct_need(Need& need) {
    const SeenLibrary* other =
        need.failure ? loaded_despite(*need.failure, need.name) : loaded_instead_of(*need.got);
    if (other != nullptr) {
      need.failure.reset();
      need.got = as_load(*other, need.got.value_or(Load()));
      need.got->release = explorer.exact_release(other->path);
    } else if (const SeenLibrary* miss = need.failure ? nullptr : missed(*need.got)) {
      need.failure = {.lookup = miss->lookup};
      need.got.reset();
    }
  }

  void correct_driver(DriverUse& use) {
    const SeenLibrary* other = use.failure ? loaded_despite(*use.failure, kDriver)
                               : use.load  ? loaded_instead_of(*use.load)
                                           : nullptr;
    if (other != nullptr) {
      use.failure.reset();
      use.load = as_load(*other, use.load.value_or(Load()));
      use.driver = explorer.driver(other->path, use.choice());
    }
  }

  // Triton runs a ptxas of its own, which is not XLA's.
  void correct_tool(ToolUse& use) {
    const std::string predicted = use.chosen ? use.chosen->path : "";
    std::vector<std::string> ran;
    for (const SeenProcess& each : observation.processes) {
      if (each.compiles() && each.parent == process.id &&
          (each.program == predicted || !contains(each.program, "/triton/"))) {
        add_once(ran, each.program);
      }
    }
    if (!ran.empty() && !has(ran, predicted) && explorer.tool(ran.front()).version) {
      note(predicted.empty() ? Difference::Kind::found : Difference::Kind::other_file, use.name,
           predicted, ran.front());
      use.chosen = {ran.front(), "", explorer.tool(ran.front())};
    }
  }
};

}  // namespace

void compare(Explorer& explorer, SeenProcess& process, const CompareOptions& options,
             Outcome& outcome, Observation& observation) {
  Comparison{explorer, process, options, outcome, observation}.run();
}

}  // namespace gpuwhy::observe
