#include "repair/install_commands.hpp"

#include "formats/packaging/metadata.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

bool is_on_path(Explorer& explorer, const std::string& name) {
  return std::ranges::any_of(
      words(value_of(explorer.world().variables, "PATH"), ":"),
      [&](const std::string& directory) { return explorer.is_file(join_path(directory, name)); });
}

std::optional<Project> project_of(Explorer& explorer) {
  const World& world = explorer.world();
  const std::string& prefix = world.python.prefix;
  if (contains(prefix, "/.pixi/envs/")) {
    return Project{"pixi", std::string(before(prefix, "/.pixi/envs/"))};
  }
  for (const char* manager : {"uv", "poetry"}) {
    if (base_name(prefix) == ".venv" &&
        explorer.is_file(parent_of(prefix) + "/" + manager + ".lock")) {
      return Project{manager, parent_of(prefix)};
    }
  }
  // The environment may lie elsewhere, and the project is then where the program is.
  const std::string own =
      optional_value(world.variables, "UV_PROJECT_ENVIRONMENT").value_or(".venv");
  const auto real_config = [&](const std::string& directory) {
    return explorer.library(directory + "/pyvenv.cfg").real_path;
  };
  std::string directory = world.program ? parent_of(world.program->path) : world.working_directory;
  for (; directory.size() > 1; directory = parent_of(directory)) {
    const bool is_uvs = explorer.is_file(directory + "/uv.lock");
    if (is_uvs || explorer.is_file(directory + "/poetry.lock")) {
      const bool is_named_by_poetry =
          !is_uvs && base_name(prefix).ends_with("-py" + world.python.version.first(2).text());
      return is_named_by_poetry || real_config(join_path(directory, own)) == real_config(prefix)
                 ? std::optional(Project{is_uvs ? "uv" : "poetry", directory})
                 : std::nullopt;
    }
  }
  return std::nullopt;
}

// Adds nothing where there are no packages.
void add_step(std::vector<Action>& steps, Action::What what, CommandLine command,
              const std::vector<std::string>& packages,
              const std::vector<std::string>& options = {}) {
  if (packages.empty()) {
    return;
  }
  command.insert(command.end(), packages.begin(), packages.end());
  for (const std::string& option : options) {
    command.insert(command.end(),
                   {std::string(before(option, " ")), std::string(after(option, " "))});
  }
  steps.push_back({std::move(what), std::move(command)});
}

std::string conda_program(Explorer& explorer) {
  const World& world = explorer.world();
  std::string program =
      optional_value(world.variables, "CONDA_EXE").value_or(value_of(world.variables, "MAMBA_EXE"));
  for (const char* name : {"conda", "mamba", "micromamba"}) {
    program = program.empty() && is_on_path(explorer, name) ? name : program;
  }
  return program.empty() ? "conda" : program;
}

CommandLine conda_install(Explorer& explorer, const Trial& trial) {
  CommandLine command{conda_program(explorer),        "install", "-y",         "-p",
                      trial.world.python.base_prefix, "-c",      "conda-forge"};
  // The solver asks this machine's driver, and offers no CUDA build where there is none.
  const Driver* driver = trial.driver();
  const catalogue::Build* built_for =
      catalogue::build_named(trial.packages.conda_builds, "cuda-version");
  std::string cuda = built_for != nullptr ? built_for->version.text : "";
  if (driver != nullptr && driver->cuda) {
    cuda = driver->assumed ? driver->cuda->text() : "";
  }
  return cuda.empty() ? command : concatenated({"env", "CONDA_OVERRIDE_CUDA=" + cuda}, command);
}

void add_conda_steps(Explorer& explorer, const Trial& trial, std::vector<Action>& steps) {
  const PackageChange& change = trial.packages;
  if (change.uses_conda()) {
    // micromamba's --force-reinstall fails where its cache no longer has the package.
    std::vector<std::string> names = change.conda_remove;
    std::ranges::transform(change.conda_again, std::back_inserter(names), requirement_name);
    add_step(
        steps, Remove{names},
        {conda_program(explorer), "remove", "-y", "--force", "-p", trial.world.python.base_prefix},
        names);
    add_step(steps, Install{concatenated(change.conda, change.conda_again), Installer::conda},
             conda_install(explorer, trial), concatenated(change.conda, change.conda_again));
  }
}

bool has_pip(const World& world) {
  return std::ranges::count(world.packages, "pip", &Package::name) > 0;
}

bool is_for_user(const World& world) { return install_site(world) != world.python.own_site(); }

CommandLine pip_install(const World& world) {
  return concatenated({world.python.path, "-m", "pip", "install"},
                      is_for_user(world) ? CommandLine{"--user"} : CommandLine());
}

bool uses_uv(Explorer& explorer) {
  const World& world = explorer.world();
  if (is_for_user(world)) {
    return false;
  }
  const bool is_uvs = world.python.kind == "uv";
  return has_pip(world) ? is_uvs && is_on_path(explorer, "uv")
                        : is_uvs || is_on_path(explorer, "uv");
}

// Both installers may link files from their cache, so the cached copy may be the damaged one.
void add_reinstall(Explorer& explorer, const PackageChange& change, std::vector<Action>& steps) {
  const std::string& python = explorer.world().python.path;
  add_step(steps, Reinstall{change.reinstall},
           uses_uv(explorer) ? CommandLine{"uv", "pip", "install", "--python", python,
                                           "--reinstall", "--no-deps", "--no-cache"}
                             : concatenated(pip_install(explorer.world()),
                                            {"--force-reinstall", "--no-deps", "--no-cache-dir"}),
           change.reinstall);
}

std::vector<Action> for_environment(Explorer& explorer, const Trial& trial) {
  const PackageChange& change = trial.packages;
  const std::string& python = explorer.world().python.path;
  const bool by_uv = uses_uv(explorer);
  std::vector<Action> steps;
  if (!by_uv && !has_pip(explorer.world()) &&
      !(change.remove.empty() && change.install.empty() && change.reinstall.empty())) {
    steps.push_back({Manual{"give the environment pip"}, {python, "-m", "ensurepip"}});
  }
  add_step(steps, Remove{change.remove},
           by_uv ? CommandLine{"uv", "pip", "uninstall", "--python", python}
                 : CommandLine{python, "-m", "pip", "uninstall", "-y"},
           change.remove);
  add_conda_steps(explorer, trial, steps);
  add_step(steps, Install{change.bounds},
           by_uv ? CommandLine{"uv", "pip", "install", "--python", python}
                 : pip_install(explorer.world()),
           change.install, change.options);
  add_reinstall(explorer, change, steps);
  return steps;
}

// `uv add --index` puts that index first for every package, stale copies of other dependencies
// included, and renames one that the manifest has already. It keeps no --find-links, and no
// command of uv's writes `explicit`. So this edits the manifest, and reuses the user's own entry.
constexpr const char* kAddUvIndex =
    R"(import sys,tomlkit as t,tomlkit.toml_file as f; path,name,url,form,*packages=sys.argv[1:]; )"
    R"(file=f.TOMLFile(path); doc=file.read(); )"
    R"(uv=lambda key,new: doc.setdefault("tool",{}).setdefault("uv",{}).setdefault(key,new); )"
    R"(indexes=uv("index",t.aot()); )"
    R"(same=lambda: [i for i in indexes if i.get("name")==name or i["url"].rstrip("/")==url]; )"
    R"(same() or indexes.append(dict(name=name,url=url,format=form,explicit=True)); )"
    R"(name=same()[0].setdefault("name",name); )"
    R"(uv("sources",{}).update({p:t.value(f"{{index={name!r}}}") for p in packages}); )"
    R"(file.write(doc))";

// "OWNER-cu118" for https://download.OWNER.org/whl/cu118.
std::string uv_index_name(const std::string& address) {
  const std::string_view domain = after(after(address, "//"), ".");
  return std::string(before(domain, ".")) + "-" + std::string(before(base_name(address), "."));
}

// Returns what `uv add` must then be given: a source counts only for a direct dependency.
std::vector<std::string> add_uv_sources(const Project& project, const PackageChange& change,
                                        std::vector<Action>& steps) {
  std::vector<std::string> direct = change.bounds;
  Table<std::vector<std::string>> by_index;
  for (const catalogue::Build* build : change.arriving) {
    if (build->index.empty()) {
      continue;
    }
    by_index[build->index].push_back(build->name);
    if (std::ranges::count(direct, build->name, requirement_name) == 0) {
      direct.push_back(build->name + "==" + build->version.text);
    }
  }
  for (const auto& [address, names] : by_index) {
    const bool is_flat = has(change.options, "--find-links " + address);
    add_step(steps, Manual{"make " + address + " the source of " + listed(names)},
             {"uv", "run", "--no-project", "--with", "tomlkit", "python", "-I", "-c", kAddUvIndex,
              project.directory + "/pyproject.toml", uv_index_name(address), address,
              is_flat ? "flat" : "simple"},
             names);
  }
  return direct;
}

// Poetry takes an index by a command of its own, and pixi only from its manifest.
void add_to_manifest(const Project& project, const PackageChange& change, const CommandLine& add,
                     std::vector<Action>& steps) {
  for (const std::string& option : change.options) {
    const std::string address(after(option, " "));
    if (project.manager == "poetry") {
      steps.push_back(
          {Manual{"add the index " + address},
           {"poetry", "-C", project.directory, "source", "add", "--priority=supplemental",
            std::string(before(base_name(address), ".")), address}});
    }
  }
  const std::vector<std::string> requirements =
      project.manager == "uv" ? add_uv_sources(project, change, steps) : change.bounds;
  add_step(steps, Install{requirements}, add, requirements);
}

// pixi's solver does not ask the driver. It offers the CUDA builds that the manifest allows.
void allow_cuda(const Project& project, const Trial& trial, std::vector<Action>& steps) {
  const std::string* spec = find_where(
      trial.packages.conda, [](const std::string& each) { return contains(each, "=cuda"); });
  if (spec == nullptr) {
    return;
  }
  std::string major(after(*spec, "=cuda").substr(0, 2));
  if (!parse_integer(major)) {
    const Driver* driver = trial.driver();
    major = driver != nullptr && driver->cuda ? driver->cuda->first(1).text() : "12";
  }
  steps.push_back({Manual{"allow builds for CUDA " + major},
                   {"pixi", "workspace", "system-requirements", "add", "--manifest-path",
                    project.directory, "cuda", major}});
}

std::vector<Action> for_project(Explorer& explorer, const Project& project, const Trial& trial) {
  const PackageChange& change = trial.packages;
  const auto verb = [&](const char* name) -> CommandLine {
    if (project.manager == "pixi") {
      return {"pixi", name, "--manifest-path", project.directory};
    }
    return project.manager == "uv" ? CommandLine{"uv", name, "--project", project.directory}
                                   : CommandLine{"poetry", "-C", project.directory, name};
  };
  const CommandLine of_wheels = project.manager == "pixi" ? CommandLine{"--pypi"} : CommandLine();
  const auto is_in_manifest = [&](const std::string& text) {
    return explorer.mentions(project.directory + "/pyproject.toml", text) ||
           explorer.mentions(project.directory + "/pixi.toml", text);
  };
  // The others came as somebody's dependency, or by hand, and go with the next sync.
  std::vector<std::string> named = change.remove;
  std::erase_if(named, std::not_fn(is_in_manifest));
  std::vector<Action> steps;
  add_step(steps, Remove{named}, concatenated(verb("remove"), of_wheels), named);
  std::vector<std::string> of_conda = change.conda_remove;
  std::erase_if(of_conda, [&](const std::string& name) { return !is_in_manifest(name + " ="); });
  add_step(steps, Remove{of_conda}, verb("remove"), of_conda);
  if (project.manager == "pixi") {
    allow_cuda(project, trial, steps);
  }
  add_step(steps, Install{change.conda, Installer::conda}, verb("add"), change.conda);
  add_to_manifest(project, change, concatenated(verb("add"), of_wheels), steps);
  if (named.size() < change.remove.size()) {
    steps.push_back({Manual{"take out what the project no longer needs"},
                     verb(project.manager == "pixi" ? "install" : "sync")});
  }
  add_reinstall(explorer, change, steps);
  return steps;
}

std::string note_for(Explorer& explorer, const Project& project, const PackageChange& change) {
  const std::string manifest = project.directory + "/pyproject.toml";
  std::string note = "in the project's manifest, or " + project.manager + " would undo it";
  if (project.manager == "pixi" && !change.options.empty()) {
    note += "; first add " + listed(change.options) + " to its pypi-options";
  }
  const bool is_named = std::ranges::any_of(change.bounds, [&](const std::string& each) {
    return explorer.mentions(manifest, requirement_name(each));
  });
  if (is_named && (explorer.mentions(manifest, "group") ||
                   explorer.mentions(manifest, "optional-dependencies"))) {
    note += "; where it stands in a group or an extra, add --group or --optional with that name";
  }
  return change.side_effect.empty() ? note : note + "; " + change.side_effect;
}

}  // namespace

CommandLine wheel_installer(Explorer& explorer) {
  const World& world = explorer.world();
  return uses_uv(explorer) ? CommandLine{"uv", "pip", "install", "--python", world.python.path}
                           : pip_install(world);
}

std::vector<Action> environment_steps(Explorer& explorer, const Trial& trial) {
  return for_environment(explorer, trial);
}

void add_commands(Explorer& explorer, Fix& advice) {
  const World& world = explorer.world();
  const Action::What first = advice.actions.empty() ? Manual() : advice.actions.front().what;
  if (const auto* python = std::get_if<NewPython>(&first);
      python != nullptr && python->lowest && advice.actions.size() == 1) {
    const std::string version = python->lowest->text();
    const std::string place = "./env-" + version;
    const CommandLine by_venv =
        is_on_path(explorer, "uv") ? CommandLine{"uv", "venv", "--seed", "--python", version, place}
                                   : CommandLine{"python" + version, "-m", "venv", place};
    advice.actions = {{NewPython{python->lowest},
                       world.python.kind != "conda"
                           ? by_venv
                           : CommandLine{conda_program(explorer), "create", "-y", "-p", place, "-c",
                                         "conda-forge", "python=" + version, "pip"}},
                      {Install{{python->requirement}},
                       {place + "/bin/python", "-m", "pip", "install", python->requirement}}};
  }
  const auto* replace = std::get_if<Replace>(&first);
  if (const Package* wheel =
          replace != nullptr ? installed_wheel(world, replace->package) : nullptr;
      wheel != nullptr &&
      (!explorer.ties(*wheel).built_on.empty() || !replace->otherwise.empty()) &&
      catalogue::releases_of(wheel->name).empty()) {
    advice.actions.front().command = {"gpuwhy", "install", "--python", world.python.path,
                                      wheel->name};
  }
}

Installation installation_for(Explorer& explorer, const Trial& trial) {
  const PackageChange& change = trial.packages;
  if (change.empty()) {
    return {};
  }
  const bool outlasts_sync =
      change.install.empty() && change.conda.empty() && change.remove.empty();
  const auto project = outlasts_sync ? std::nullopt : project_of(explorer);
  if (!project) {
    const char* shared = change.remove.empty() || change.reinstall.empty()
                             ? ""
                             : "what is uninstalled shares files with what is reinstalled";
    const char* again = change.conda_again.empty()
                            ? shared
                            : "conda has it on record already, so it is removed first";
    return {for_environment(explorer, trial),
            change.side_effect.empty() ? again : change.side_effect};
  }
  return {for_project(explorer, *project, trial), note_for(explorer, *project, change), project};
}

}  // namespace gpuwhy::repair
