#include "inventory/inventory.hpp"

#include "inventory/describe.hpp"
#include "inventory/versions.hpp"
#include "model/serialiser.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

Result<void> describe_all(World& world, const PythonChoice& choice,
                          const std::optional<ProgramText>& program, const Variables& variables) {
  const bool is_script = program && !program->notebook;
  // Unless it is a wrapper, the chosen file is the one that will run.
  const std::string likely_executable = system::real_path(choice.path);
  Result<LoaderSetup> loader;
  // Python's start-up is a third of the total time, so the work that does not need it runs
  // meanwhile.
  const auto while_waiting = [&] {
    loader = describe_loader(likely_executable, variables);
    world.machine = describe_machine(variables);
    world.toolkits = find_toolkits(variables);
    tables::read_all();
    world.knows_whole_programs = true;
    std::ranges::transform(registry::with_start_up(), std::back_inserter(world.start_ups.emplace()),
                           &registry::Entry::name);
  };
  auto python = describe_interpreter(choice, is_script ? program->shown_as : "", variables,
                                     world.unknowns, while_waiting);
  if (!python) {
    return failure(python.error());
  }
  world.python = std::move(*python);
  if (world.python.executable != likely_executable) {
    loader = describe_loader(world.python.executable, variables);
  }
  if (!loader) {
    return failure(loader.error());
  }
  world.loader = std::move(*loader);
  world.packages = list_packages(world.python, world.unknowns);
  if (program) {
    world.program = scan_program(*program, world.python.version, world.unknowns);
  }
  world.python.inactive_project_environment = inactive_project_environment(
      program ? parent_of(program->path) : world.working_directory, world.python.prefix);
  return {};
}

}  // namespace

Result<Inventory> examine_machine(const Request& request, Variables variables) {
  const auto assumed = assume_hardware(request.gpu, request.driver);
  if (!assumed) {
    return failure(assumed.error());
  }
  std::optional<ProgramText> program;
  if (!request.program.empty()) {
    auto text = read_program(request.program);
    if (!text) {
      return failure(text.error());
    }
    program = std::move(*text);
  }
  const bool is_notebook = program && program->notebook;
  const auto choice =
      choose_python(request.python, is_notebook ? program->notebook->kernel : "", variables);
  if (!choice) {
    return failure(choice.error());
  }
  for (const auto& [name, value] : choice->kernel_variables) {
    variables[name] = value;
  }

  auto world = std::make_unique<World>();
  auto source = disk_source(*world, variables, !*assumed);
  world->working_directory = is_notebook ? parent_of(program->path) : system::working_directory();
  if (auto described = describe_all(*world, *choice, program, variables); !described) {
    return failure(described.error());
  }
  world->machine.assumed = *assumed;
  std::erase_if(variables,
                [](const auto& entry) { return !registry::variable_matters(entry.first); });
  world->variables = std::move(variables);
  return Inventory{std::move(world), std::move(source)};
}

Result<Inventory> open_recording(const std::string& path) {
  auto world = system::read_file(path).and_then(deserialise);
  if (!world) {
    return failure("cannot read the recording " + path + ": " + world.error());
  }
  return Inventory{std::make_unique<World>(std::move(*world)), nullptr};
}

}  // namespace gpuwhy::inventory
