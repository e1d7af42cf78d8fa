// Finds a notebook's kernel as Jupyter would.
#include "formats/python/notebook.hpp"
#include "inventory/choose_python.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

// Over the user's own kernels, as prefer_environment_over_user of jupyter_core 5 decides.
bool prefers_environment(const std::string& prefix, const Variables& variables) {
  if (const auto wish = optional_value(variables, "JUPYTER_PREFER_ENV_PATH")) {
    return !has(words("no n false off 0 0.0"), lowered(*wish));
  }
  const bool is_condas = variables.contains("CONDA_PREFIX") &&
                         prefix.starts_with(value_of(variables, "CONDA_PREFIX")) &&
                         optional_value(variables, "CONDA_DEFAULT_ENV").value_or("base") != "base";
  return (system::is_file(prefix + "/pyvenv.cfg") || is_condas) && system::is_writable(prefix);
}

// In Jupyter's order.
std::vector<std::string> jupyter_directories(const Variables& variables) {
  std::vector<std::string> directories = words(value_of(variables, "JUPYTER_PATH"), ":");
  std::string shared = value_of(variables, "XDG_DATA_HOME");
  shared = shared.empty() ? value_of(variables, "HOME") + "/.local/share" : shared;
  const std::string own = value_of(variables, "JUPYTER_DATA_DIR");
  directories.push_back(own.empty() ? shared + "/jupyter" : own);
  if (const auto python = choose_python("", variables)) {
    const std::string prefix = parent_of(parent_of(python->path));
    if (prefix != "/" && prefix != "/usr" && prefix != "/usr/local") {
      directories.insert(directories.end() - (prefers_environment(prefix, variables) ? 1 : 0),
                         prefix + "/share/jupyter");
    }
  }
  directories.insert(directories.end(), {"/usr/local/share/jupyter", "/usr/share/jupyter"});
  return directories;
}

// A user may register a project's own environment as a kernel, but a loose program is no Python.
bool is_projects_program(const std::string& path, const Project& project) {
  const std::string prefix = parent_of(parent_of(path));
  return !path.starts_with('/') ||
         (project.owns(path) && system::list_directory(prefix + "/lib", "python3").empty());
}

}  // namespace

Result<PythonChoice> choose_kernel(const std::string& kernel, const Variables& variables,
                                   const Project& project) {
  // Jupyter knows a kernel by its directory's name, so a path names none.
  const bool is_name = !contains(kernel, "/") && kernel != "..";
  for (const std::string& directory :
       is_name ? jupyter_directories(variables) : std::vector<std::string>()) {
    const std::string file = join_path(directory, "kernels/" + lowered(kernel) + "/kernel.json");
    if (!system::is_file(file)) {
      continue;
    }
    const auto spec = system::read_file(file).and_then(
        [&](const std::string& text) { return parse_kernel_spec(text, variables); });
    if (!spec) {
      return failure("cannot read the notebook's kernel " + file + ": " + spec.error());
    }
    if (!base_name(spec->program).starts_with("python") ||
        (contains(spec->program, "/") && is_projects_program(spec->program, project))) {
      return failure("the notebook's kernel starts through " + spec->program + " (see " + file +
                     "), so its Python is unknown. Name it with --python");
    }
    // A bare "python" means the one that Jupyter itself runs on.
    const std::string beside = parent_of(parent_of(directory)) + "/bin/" + spec->program;
    const bool bare = !contains(spec->program, "/") && !directory.starts_with("/usr/");
    std::string program = bare && system::is_program(beside) ? beside : spec->program;
    program = contains(program, "/") ? program
                                     : find_on_path(program, project.for_children(variables, {}));
    if (program.empty() || is_projects_program(program, project)) {
      return failure("the notebook's kernel names " + spec->program + " (see " + file +
                     "), and no such Python is installed. Name one with --python");
    }
    return choose_python(program, variables).map([&](const PythonChoice& choice) {
      return PythonChoice{choice.path, "the notebook's kernel " + kernel, spec->variables};
    });
  }
  return choose_python("", variables).map([&](PythonChoice choice) {
    choice.because += ", as the notebook's kernel " + kernel + " is not installed";
    return choice;
  });
}

}  // namespace gpuwhy::inventory
