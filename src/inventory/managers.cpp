#include "inventory/managers.hpp"

#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "system/child.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

std::string project_at_or_above(std::string directory) {
  for (; directory != "/"; directory = parent_of(directory)) {
    if (system::is_file(directory + "/pyproject.toml") ||
        system::is_file(directory + "/pixi.toml")) {
      return directory;
    }
  }
  return "";
}

std::vector<std::string> of_uv(const ManagedCall& call, const std::string& start,
                               const Variables& variables) {
  const std::string project = project_at_or_above(start);
  std::vector<std::string> places;
  if (call.uses_active || project.empty()) {
    places.push_back(value_of(variables, "VIRTUAL_ENV"));
  }
  // A member of a workspace runs in the environment of its root.
  for (std::string directory = project.empty() ? start : project; directory != "/";
       directory = parent_of(directory)) {
    places.push_back(join_path(
        directory, optional_value(variables, "UV_PROJECT_ENVIRONMENT").value_or(".venv")));
    if (system::is_file(directory + "/uv.lock")) {
      break;
    }
  }
  return places;
}

// Poetry names its environments by a hash, and so must be asked.
std::vector<std::string> of_poetry(const std::string& project, const Variables& variables) {
  if (system::is_directory(project + "/.venv")) {
    return {value_of(variables, "VIRTUAL_ENV"), project + "/.venv"};
  }
  return lines(
      system::Child({{find_on_path("poetry", variables), "-C", project, "env", "info", "--path"},
                     variables,
                     deadline(variables)})
          .wait()
          .output);
}

std::vector<std::string> of_conda(const ManagedCall& call, const Variables& variables) {
  if (call.environment.empty()) {
    return {call.prefix.empty() ? value_of(variables, "CONDA_PREFIX")
                                : normal_path(join_path(system::working_directory(), call.prefix))};
  }
  const std::string home = value_of(variables, "HOME");
  std::vector<std::string> places;
  for (const std::string& directory :
       words(value_of(variables, "CONDA_ENVS_PATH") + ":" + value_of(variables, "CONDA_ENVS_DIRS"),
             ":")) {
    places.push_back(join_path(directory, call.environment));
  }
  for (const std::string& root :
       {call.root.empty() ? value_of(variables, "MAMBA_ROOT_PREFIX")
                          : normal_path(join_path(system::working_directory(), call.root)),
        parent_of(parent_of(system::real_path(find_on_path(call.manager, variables)))),
        home + "/.conda", home + "/micromamba", home + "/.local/share/mamba"}) {
    places.push_back(call.environment == "base" ? root : root + "/envs/" + call.environment);
  }
  for (const std::string& known :
       lines(system::read_file(home + "/.conda/environments.txt").value_or(""))) {
    places.push_back(base_name(known) == call.environment ? known : "");
  }
  return places;
}

}  // namespace

Result<std::string> environment_of(const ManagedCall& call, const Variables& variables) {
  const std::string start = normal_path(join_path(system::working_directory(), call.directory));
  std::vector<std::string> places;
  if (call.manager == "uv") {
    places = of_uv(call, start, variables);
  } else if (call.manager == "pixi") {
    places = {project_at_or_above(start) + "/.pixi/envs/" +
              (call.environment.empty() ? "default" : call.environment)};
  } else {
    places = call.manager == "poetry" ? of_poetry(project_at_or_above(start), variables)
                                      : of_conda(call, variables);
  }
  const std::string* found = find_where(places, [](const std::string& each) {
    return each.size() > 1 && system::is_program(each + "/bin/python");
  });
  return found != nullptr ? Result<std::string>(*found)
                          : failure("the environment of this `" + call.manager +
                                    " run` was not found; it may not be made yet");
}

}  // namespace gpuwhy::inventory
