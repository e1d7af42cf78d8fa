#include "cli/plan_target.hpp"

#include <chrono>

#include <elf.h>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/guard.hpp"
#include "cli/install_plan.hpp"
#include "inventory/describe.hpp"
#include "inventory/driver.hpp"
#include "inventory/toolchain.hpp"
#include "packages/registry.hpp"
#include "plan/conda_choice.hpp"
#include "replay/replay.hpp"
#include "system/foreground.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

constexpr int kOldestPython = 7;
constexpr int kUsualPython = 12;
constexpr int kNewestPython = 15;

Result<std::string> cpu_of(const std::string& given, int own) {
  if (given.empty()) {
    return own == EM_AARCH64 ? "aarch64" : "x86_64";
  }
  const std::string name = lowered(given);
  const bool is_arm = contains(name, "aarch64") || contains(name, "arm64");
  if ((is_arm || contains(name, "x86") || contains(name, "amd64") || name == "linux-64") &&
      !contains(name, "mac") && !contains(name, "win")) {
    return is_arm ? "aarch64" : "x86_64";
  }
  return failure("--platform: \"" + given + "\" is neither x86_64 nor aarch64");
}

std::vector<Version> pythons_allowed_by(const Manifest& manifest) {
  std::vector<Version> allowed;
  for (int minor = kOldestPython; minor <= kNewestPython; ++minor) {
    const auto has_patch = [&](const Specifier& each) {
      return each.relation == "==" && each.version.part(1) == minor;
    };
    if (admits(manifest.python, *PackageVersion::parse(fmt::format("3.{}.99", minor))) ||
        std::ranges::any_of(manifest.python, has_patch)) {
      allowed.push_back({3, minor});
    }
  }
  return allowed;
}

Result<Interpreter> python_of(const Options& options, const Manifest& manifest,
                              const Interpreter* own, const catalogue::Platform& platform) {
  Interpreter python;
  if (!options.python_version.empty()) {
    python.version = Version::parse(options.python_version).value_or(Version());
    python.chosen_because = "given with --python-version";
    python.is_free_threaded =
        options.python_version.ends_with('t') && python.version >= Version{3, 13};
    const bool is_known =
        python.version.text() + (python.is_free_threaded ? "t" : "") == options.python_version &&
        python.version.part(0) == 3 && python.version.part(1) >= kOldestPython;
    return is_known ? Result<Interpreter>(python)
                    : failure("--python-version: \"" + options.python_version +
                              "\" is not a Python of 3.7 or later, such as 3.11");
  }
  const std::vector<Version> allowed = pythons_allowed_by(manifest);
  // conda brings a Python of its own, whatever this machine has.
  if (const auto fitting = options.request.python.empty() && allowed.size() > 1
                               ? repair::python_for_conda(manifest, platform, allowed)
                               : std::nullopt) {
    python.version = *fitting;
    python.chosen_because = "the newest for which the catalogue has conda's builds";
    return python;
  }
  if (own != nullptr && (!options.request.python.empty() ||
                         admits(manifest.python, *PackageVersion::parse(own->version.text())))) {
    python.version = own->version;
    python.is_free_threaded = own->is_free_threaded;
    python.chosen_because = "as " + own->path;
    return python;
  }
  python.chosen_because =
      manifest.python.empty() ? "assumed; see --python-version" : "as the file asks";
  if (allowed.empty()) {
    return failure(
        "the file asks for a Python before 3.7 or after those known. Name one with "
        "--python-version");
  }
  python.version = *std::ranges::min_element(
      allowed, {}, [](const Version& each) { return std::abs(each.part(1) - kUsualPython); });
  return python;
}

// Where this machine has a GPU, it is the target, with all that its system has installed.
void aim_at_this_machine(const inventory::Inventory& here, repair::Target& target) {
  Explorer explorer(*here.world, here.source.get());
  const auto driver = replay::find_driver(explorer);
  if (!driver || driver->gpus.empty() || !explorer.gaps().empty()) {
    return;
  }
  target.machine.machine.assumed = driver;
  for (Gpu& gpu : target.machine.machine.assumed->gpus) {
    gpu = {gpu.name, gpu.capability, gpu.total_bytes, gpu.total_bytes};
  }
  // A snapshot has not looked for the system's libraries on behalf of packages yet to come.
  if (!here.source) {
    return;
  }
  target.machine.loader = here.world->loader;
  target.machine.toolkits = here.world->toolkits;
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    // The environment that is active now will not be so then.
    std::vector<std::string> directories = words(value_of(here.world->variables, name), ":");
    std::erase_if(directories,
                  [&](const std::string& each) { return here.world->in_environment(each + "/"); });
    target.machine.variables[name] = join(directories, ":");
  }
  target.system = here.source.get();
}

// Without a Python there is no start-up to replay, but the kernel still tells of the GPU.
std::optional<Driver> driver_at_a_glance(const Variables& variables) {
  Driver driver = inventory::glance_at_driver("", inventory::describe_machine(variables), {});
  driver.assumed = true;
  return driver.version && driver.gpus.front().capability ? std::optional(driver) : std::nullopt;
}

void take_python(const Interpreter& python, repair::Target& target) {
  target.platform.python = python.version;
  target.platform.is_free_threaded = python.is_free_threaded;
  target.machine.python = python;
}

}  // namespace

Result<std::string> day_named(const std::string& given) {
  const auto parts = split(given, "-");
  const auto number = [&](size_t index) {
    return index < parts.size() ? parse_integer(parts[index]).value_or(0) : 1;
  };
  const std::chrono::year_month_day day{std::chrono::year(static_cast<int>(number(0))),
                                        std::chrono::month(static_cast<unsigned>(number(1))),
                                        std::chrono::day(static_cast<unsigned>(number(2)))};
  if (given.empty() ||
      (day.ok() && parts[0].size() == 4 && (given.size() == 10 || given.size() == 7) &&
       parts.size() > 1 && parts[1].size() == 2)) {
    return given.size() == 7
               ? fmt::format(
                     "{}-{}", given,
                     static_cast<unsigned>((day.year() / day.month() / std::chrono::last).day()))
               : given;
  }
  return failure("--as-of: \"" + given + "\" is not a date such as 2024-07-15 or 2024-07");
}

Result<void> PlanTarget::choose_python(const Options& options, const Manifest& manifest) {
  return python_of(options, manifest, here ? &here->world->python : nullptr, target.platform)
      .map([&](const Interpreter& python) { take_python(python, target); });
}

Result<void> PlanTarget::choose_python(const Options& options, const Version& authors) {
  if (!options.python_version.empty() || !options.request.python.empty()) {
    return choose_python(options, Manifest());
  }
  Interpreter python;
  python.version = authors;
  python.chosen_because = "the project's, or one of its time";
  take_python(python, target);
  return {};
}

Result<PlanTarget> aim(const Options& options, const Variables& variables) {
  const auto assumed = inventory::assume_hardware(options.request.gpu, options.request.driver);
  if (!assumed) {
    return failure(assumed.error());
  }
  // The script is the project's, and this machine's Python may be too old or too new to read it.
  Options own = options;
  own.request.program = "";
  PlanTarget aimed{open_inventory(own, variables), {}};
  const auto& here = aimed.here;
  if (!here && !options.request.python.empty()) {
    return failure(here.error());
  }
#ifdef __aarch64__
  constexpr int kOwnCpu = EM_AARCH64;
#else
  constexpr int kOwnCpu = EM_X86_64;
#endif
  const int own_cpu = here ? here->world->loader.machine : kOwnCpu;
  const auto cpu = cpu_of(options.platform, own_cpu);
  if (!cpu) {
    return failure(cpu.error());
  }
  aimed.is_for_other_cpu = *cpu != *cpu_of("", kOwnCpu);
  repair::Target& target = aimed.target;
  target.platform.cpu = *cpu;
  target.imports = options.imports;
  std::optional<Driver>& driver = target.machine.machine.assumed = *assumed;
  if (!driver && *cpu == *cpu_of("", own_cpu) && here) {
    aim_at_this_machine(*here, target);
  } else if (!driver && *cpu == *cpu_of("", own_cpu)) {
    driver = driver_at_a_glance(variables);
  }
  if (!driver) {
    driver = any_driver();
    target.machine.unknowns.push_back(
        {"whether the GPU and the driver suit these builds",
         std::string(options.recorded ? "the snapshot" : "this machine") +
             " shows none. Name the target's with --gpu and --driver"});
  }
  return aimed;
}

void add_index_variables(const Variables& variables, Manifest& manifest) {
  const std::string& host = registry::find("torch")->pypi.index;
  for (const std::string& name :
       words("PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_DEFAULT_INDEX UV_INDEX_URL "
             "UV_EXTRA_INDEX_URL UV_INDEX UV_TORCH_BACKEND")) {
    const bool is_backend = name == "UV_TORCH_BACKEND";
    for (const std::string& value : words(value_of(variables, name))) {
      const std::string index = is_backend ? "https://" + host + "/whl/" + value : value;
      if (contains(index, host) && value != "auto") {
        add_once(manifest.indexes, index);
        manifest.only_index = name == "PIP_EXTRA_INDEX_URL" ? manifest.only_index : index;
        manifest.unread.push_back({"an environment variable", name,
                                   "torch was taken from " + index + ", as only " +
                                       (name.starts_with("UV") ? "uv" : "pip") + " would"});
      } else if (!contains(value, "//pypi.org/")) {
        manifest.unread.push_back({"an environment variable", name,
                                   is_backend ? "uv then chooses torch's build by the driver"
                                              : "its index was taken for a copy of PyPI",
                                   is_backend});
      }
    }
  }
}

Result<OpenUv> open_uv(const PlanTarget& aimed, bool may_fetch, const Options& options,
                       const Variables& variables) {
  const std::string cache = inventory::cache_directory(variables);
  if (cache.empty()) {
    return failure("gpuwhy has no place for its cache. Set HOME or XDG_CACHE_HOME");
  }
  Result<std::string> program = apply::find_uv(variables);
  if (program->empty()) {
    const std::string lack = "this takes uv 0.10 or later, and PATH has none";
    if (!may_fetch) {
      return failure(lack + ". `pip install uv` adds it, and `gpuwhy setup` offers to fetch it");
    }
    say(lack);
    if (!user_agrees("Fetch it, about 25 MB, into " + report::printable(cache) + "?", options)) {
      return failure("nothing was made. --yes fetches uv without asking");
    }
    const system::DeferredSignals interruptions;
    apply::LoggedRunner runner(cache, say);
    program = apply::fetch_uv(variables, runner).map_error(say_all_but_last);
    if (!program) {
      return failure(program.error());
    }
    runner.remove_log();
  }
  return apply::Scratch::make_in(cache + "/work").and_then([&](apply::Scratch&& scratch) {
    return apply::Uv::open(*program, scratch.path(),
                           aimed.is_for_other_cpu ? aimed.target.platform.cpu : "", variables)
        .map([&](apply::Uv&& uv) {
          return OpenUv{std::move(scratch), std::move(uv)};
        });
  });
}

}  // namespace gpuwhy::cli
