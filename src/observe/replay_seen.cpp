#include "observe/replay_seen.hpp"

#include <fmt/format.h>

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/copies.hpp"
#include "replay/framework.hpp"
#include "replay/replay.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {
namespace {

bool reaches(const Outcome& outcome, const std::string& module) {
  return outcome.framework(module) != nullptr ||
         std::ranges::count(outcome.loads, module, &Load::on_behalf_of) > 0;
}

// The imports that may never run count where the process shows that just those did.
Result<Outcome> replay_as_seen(Explorer& explorer, const SeenProcess& process,
                               const CompareOptions& options, Observation& observation) {
  const std::optional<Program>& program = explorer.world().program;
  replay::Scenario scenario{program.has_value(), options.imports};
  Result<Outcome> certain = replay::replay(explorer, scenario);
  const std::vector<std::string> seen = frameworks_in(process);
  std::vector<std::string> others = seen;
  std::erase_if(others,
                [&](const std::string& name) { return !certain || reaches(*certain, name); });
  if (others.empty()) {
    return certain;
  }
  auto wider = certain->met_uncertain_imports
                   ? replay::replay(explorer, {scenario.runs_program, scenario.imports, true})
                   : certain;
  const auto is_reached = [&](const std::string& name) { return reaches(*wider, name); };
  if (std::ranges::all_of(others, is_reached) &&
      std::ranges::all_of(wider->frameworks,
                          [&](const FrameworkUse& each) { return has(seen, each.name); })) {
    return wider;
  }
  std::vector<Unknown> unknowns;
  for (const std::string& name : others) {
    if (registry::started_by(name)->often_idle && seen.size() > 1) {
      unknowns.push_back(
          {"whether " + registry::started_by(name)->title + " can use the GPU",
           "it is loaded, but libraries often import it for other ends. To check it: "
           "--imports " +
               name});
    } else if (replay::ModuleFinder(explorer).find(name) != nullptr) {
      scenario.imports.push_back(name);
    } else {
      unknowns.push_back({"how " + name + " starts",
                          "the process has loaded one that is not on this Python's path now",
                          true});
    }
    if (program && !program->shown_as.starts_with('-') && !is_reached(name)) {
      observation.differences.push_back({Difference::Kind::import, process.id, name});
    }
  }
  return replay::replay(explorer, scenario).map([&](Outcome outcome) {
    outcome.unknowns.insert(outcome.unknowns.end(), unknowns.begin(), unknowns.end());
    return outcome;
  });
}

// A kernel that has no framework yet may import any. NVIDIA's libraries in it are what a failed
// import has left, or show that it needs no framework: a fault of one is then a warning.
void survey_installed(Explorer& explorer, const SeenProcess& process,
                      std::vector<Outcome>& outcomes) {
  const bool uses_cuda = !process.nvidia_files().empty();
  for (const registry::Entry& entry : registry::with_start_up()) {
    const std::string module(entry.starts_at);
    if (entry.is_framework() && is_installed_package(replay::ModuleFinder(explorer).find(module))) {
      outcomes.push_back(*replay::replay(explorer, {.imports = {module}, .surveys = true}));
      outcomes.back().only_if = uses_cuda ? "the process imports " + module : "";
    }
  }
  if (outcomes.size() > 1 || !uses_cuda) {
    outcomes.front().unknowns.push_back(
        {"which framework process " + std::to_string(process.id) + " will use",
         outcomes.size() > 1 ? "it has loaded none yet, so each installed one was checked"
                             : "it has loaded none, and its Python has none that gpuwhy knows",
         outcomes.size() == 1});
  }
}

// What a process has taken of the GPU is not held by others, and its pool is no longer to come.
void discount_own_memory(const SeenProcess& process, Outcome& outcome) {
  if (outcome.driver_answer() == nullptr) {
    return;
  }
  for (Gpu& gpu : outcome.driver->driver->gpus) {
    const bool is_holder = std::ranges::count(gpu.holders, process.id, &Holder::id) > 0;
    if (is_holder || process.has_gpu_open) {
      outcome.pools.clear();
      gpu.holders.clear();
      gpu.free_bytes.reset();
    }
  }
}

// An update of the system's own libraries does no harm, nor does a temporary file. pip moves a
// package aside before it deletes it.
bool matters_when_stale(const World& world, const SeenLibrary& library) {
  return tables::family_of(library.lookup.name) != nullptr || world.in_environment(library.path) ||
         contains(library.path, "/pip-uninstall-");
}

void object_to_stale_files(const World& world, const SeenProcess& process, Outcome& outcome) {
  std::vector<const SeenLibrary*> stale;
  for (const SeenLibrary& library : process.libraries) {
    if (library.is_stale() && matters_when_stale(world, library)) {
      stale.push_back(&library);
    }
  }
  if (stale.empty()) {
    return;
  }
  const SeenLibrary* const* of_nvidia = find_where(
      stale, [&](const SeenLibrary* each) { return has(process.nvidia_files(), each->path); });
  const SeenLibrary& first = of_nvidia != nullptr ? **of_nvidia : *stale.front();
  const size_t more = stale.size() - 1;
  outcome.problems.push_back(
      {.code = Code::library_mixed,
       .subject = first.lookup.name,
       .message = fmt::format(
           "{}{} been {} since process {} loaded {}. It goes on with the old code, and may mix "
           "that "
           "with the new",
           first.lookup.name,
           more == 0 ? " has"
                     : fmt::format(" and {} more {} have", more, more > 1 ? "files" : "file"),
           more == 0 ? name_of(first.state) : "replaced or deleted", process.id,
           more == 0 ? "it" : "them"),
       .fixes = {Manual{"restart the process; in a notebook, restart the kernel", FixKind::launch}},
       .path = first.path,
       .fatal = false});
}

// Whether judging `other` says all that there is to say of `process`, as with a job's workers.
bool is_covered(const SeenProcess& process, const SeenProcess& other) {
  const auto is_within = [](const std::vector<std::string>& some,
                            const std::vector<std::string>& all) {
    return std::ranges::all_of(some, [&](const std::string& each) { return has(all, each); });
  };
  return process.executable == other.executable &&
         value_of(process.variables, "LD_LIBRARY_PATH") ==
             value_of(other.variables, "LD_LIBRARY_PATH") &&
         is_within(process.nvidia_files(), other.nvidia_files()) &&
         is_within(frameworks_in(process), frameworks_in(other));
}

}  // namespace

std::vector<std::string> frameworks_in(const SeenProcess& process) {
  std::vector<std::string> modules;
  for (const SeenLibrary& library : process.libraries) {
    for (const registry::Entry& entry : registry::with_start_up()) {
      const std::string& module = entry.name;
      const std::string directory =
          "/" + (entry.has_part(entry.pypi.core) ? entry.pypi.core : module) + "/";
      // A project or an environment may have such a name too. Only torch is often elsewhere: in a
      // checkout, or in conda's lib, where this one file is all that a failed import leaves.
      if (entry.is_framework() &&
          (contains(library.opened_as, "-packages" + directory) ||
           contains(library.opened_as, "/lib/lib" + module + "_global_deps"))) {
        add_once(modules, module);
      }
    }
  }
  return modules;
}

bool is_gpu_python(const SeenProcess& process) {
  return process.is_python() &&
         (!process.nvidia_files().empty() || !frameworks_in(process).empty());
}

std::vector<SeenProcess*> worth_judging(std::vector<SeenProcess>& processes) {
  std::vector<SeenProcess*> users;
  for (SeenProcess& process : processes) {
    if (is_gpu_python(process)) {
      users.push_back(&process);
    }
  }
  std::ranges::stable_sort(users, std::greater(),
                           [](const SeenProcess* each) { return each->nvidia_files().size(); });
  std::vector<SeenProcess*> chosen;
  for (SeenProcess* process : users) {
    if (std::ranges::none_of(
            chosen, [&](const SeenProcess* each) { return is_covered(*process, *each); })) {
      chosen.push_back(process);
    }
  }
  SeenProcess* first = find_where(processes, std::mem_fn(&SeenProcess::is_python));
  return chosen.empty() && first != nullptr ? std::vector{first} : chosen;
}

Result<std::vector<Outcome>> replay_and_compare(Explorer& explorer, SeenProcess& process,
                                                const CompareOptions& options,
                                                Observation& observation) {
  auto outcome = replay_as_seen(explorer, process, options, observation);
  if (!outcome) {
    return failure(outcome.error());
  }
  std::vector<Outcome> outcomes{*outcome};
  if (process.is_running && outcome->frameworks.empty()) {
    survey_installed(explorer, process, outcomes);
  }
  compare(explorer, process, options, outcomes.front(), observation);
  for (Outcome& each : outcomes) {
    each.another_framework_has_gpu = std::ranges::any_of(outcomes, [](const Outcome& other) {
      return std::ranges::any_of(other.frameworks, [](const FrameworkUse& framework) {
        return framework.cuda && !framework.kept_off_gpu;
      });
    });
    if (process.is_running) {
      discount_own_memory(process, each);
    }
  }
  replay::add_copies(explorer, outcomes.front());
  object_to_stale_files(explorer.world(), process, outcomes.front());
  observation.judged.push_back(process.id);
  return outcomes;
}

}  // namespace gpuwhy::observe
