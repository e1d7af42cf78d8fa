#include "plan/plan.hpp"

#include <array>
#include <chrono>

#include <elf.h>
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "inventory/describe.hpp"
#include "plan/conda_choice.hpp"
#include "replay/replay.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

constexpr int kOldestPython = 7;
constexpr int kUsualPython = 12;
constexpr int kNewestPython = 15;

bool names_file(const std::string& input) {
  const bool has_suffix =
      std::ranges::any_of(std::array{".txt", ".in", ".yml", ".yaml", ".toml", ".lock"},
                          [&](const char* each) { return input.ends_with(each); });
  return !input.starts_with('-') && !input.ends_with(".whl") && !contains(input, "://") &&
         (has_suffix || (contains(input, "/") && !contains(input, "@")) || system::is_file(input));
}

Result<Manifest> read_inputs(const std::vector<std::string>& inputs) {
  if (inputs.empty()) {
    return failure(
        "plan needs a file such as requirements.txt, or specs such as: gpuwhy plan jax torch");
  }
  ManifestReader reader(system::read_file);
  for (const std::string& input : inputs) {
    if (auto read = names_file(input) ? reader.read_file(input) : reader.read_line(input, {});
        !read) {
      return failure(read.error());
    }
  }
  return std::move(reader.manifest());
}

// A month means its last day.
Result<std::string> day_of(const std::string& given) {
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

// The flag, else this machine's Python if the project allows it, else the nearest that it allows.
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

Result<void> save(const repair::Plan& plan) {
  if (!plan.repaired) {
    return failure("--write: " + plan.repaired.error());
  }
  for (const EditedFile& file : *plan.repaired) {
    if (auto written = system::replace_file(file.path, file.bytes); !written) {
      return written;
    }
    say("saved the first repair in " + file.path);
  }
  return {};
}

}  // namespace

Result<Reply> plan(const Options& options, const Variables& variables, report::Terminal terminal) {
  const auto manifest = read_inputs(options.inputs);
  const auto assumed = inventory::assume_hardware(options.request.gpu, options.request.driver);
  const auto as_of = day_of(options.as_of);
  if (!manifest || !assumed || !as_of) {
    return failure(!manifest ? manifest.error() : (!assumed ? assumed.error() : as_of.error()));
  }
  const auto here = open_inventory(options, variables);
  if (!here && !options.request.python.empty()) {
    return failure(here.error());
  }
  const int own_cpu = here ? here->world->loader.machine : EM_X86_64;
  const auto cpu = cpu_of(options.platform, own_cpu);
  const auto python = python_of(options, *manifest, here ? &here->world->python : nullptr,
                                {{}, cpu.value_or(""), *as_of});
  if (!python || !cpu) {
    return failure(!python ? python.error() : cpu.error());
  }
  repair::Target target{{python->version, *cpu, *as_of}, {}, nullptr, options.imports};
  target.platform.is_free_threaded = python->is_free_threaded;
  target.machine.python = *python;
  target.machine.machine.assumed = *assumed;
  if (here && !*assumed && *cpu == *cpu_of("", own_cpu)) {
    aim_at_this_machine(*here, target);
  }
  if (!target.machine.machine.assumed) {
    target.machine.machine.assumed = any_driver();
    target.machine.unknowns.push_back(
        {"whether the GPU and the driver suit these builds",
         std::string(options.recorded ? "the snapshot" : "this machine") +
             " shows none. Name the target's with --gpu and --driver"});
  }
  const auto made = repair::make_plan(target, *manifest, options.ignored);
  if (!made) {
    return failure(made.error());
  }
  if (auto saved = options.write ? save(*made) : Result<void>(); !saved) {
    return failure(saved.error());
  }
  const repair::Forecast& forecast = made->forecast;
  return reply_with({forecast.world, forecast.outcomes, forecast.diagnosis, false, false, &*made},
                    options, terminal);
}

}  // namespace gpuwhy::cli
