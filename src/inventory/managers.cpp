#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "inventory/launch.hpp"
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

std::vector<std::string> uv_environments(const ManagedCall& call, const std::string& start,
                                         const Variables& variables) {
  const std::string project = project_at_or_above(start);
  std::vector<std::string> candidates;
  if (call.uses_active || project.empty()) {
    candidates.push_back(value_of(variables, "VIRTUAL_ENV"));
  }
  // A member of a workspace runs in the environment of its root.
  for (std::string directory = project.empty() ? start : project; directory != "/";
       directory = parent_of(directory)) {
    candidates.push_back(join_path(
        directory, optional_value(variables, "UV_PROJECT_ENVIRONMENT").value_or(".venv")));
    if (system::is_file(directory + "/uv.lock")) {
      break;
    }
  }
  return candidates;
}

// Poetry names its environments by a hash, and so must be asked.
std::vector<std::string> poetry_environments(const std::string& project,
                                             const Variables& variables) {
  if (system::is_directory(project + "/.venv")) {
    return {value_of(variables, "VIRTUAL_ENV"), project + "/.venv"};
  }
  return lines(
      run_with_deadline({find_on_path("poetry", variables), "-C", project, "env", "info", "--path"},
                        variables)
          .output);
}

std::vector<std::string> conda_environments(const ManagedCall& call, const Variables& variables) {
  if (call.environment.empty()) {
    return {call.prefix.empty() ? value_of(variables, "CONDA_PREFIX")
                                : system::absolute_path(call.prefix)};
  }
  const std::string home = value_of(variables, "HOME");
  std::vector<std::string> candidates;
  for (const std::string& directory :
       words(value_of(variables, "CONDA_ENVS_PATH") + ":" + value_of(variables, "CONDA_ENVS_DIRS"),
             ":")) {
    candidates.push_back(join_path(directory, call.environment));
  }
  for (const std::string& root :
       {call.root.empty() ? value_of(variables, "MAMBA_ROOT_PREFIX")
                          : system::absolute_path(call.root),
        parent_of(parent_of(system::real_path(find_on_path(call.manager, variables)))),
        home + "/.conda", home + "/micromamba", home + "/.local/share/mamba"}) {
    candidates.push_back(call.environment == "base" ? root : root + "/envs/" + call.environment);
  }
  for (const std::string& known :
       lines(system::read_file(home + "/.conda/environments.txt").value_or(""))) {
    candidates.push_back(base_name(known) == call.environment ? known : "");
  }
  return candidates;
}

}  // namespace

Result<std::string> environment_of(const ManagedCall& call, const Variables& variables) {
  const std::string start = system::absolute_path(call.directory);
  std::vector<std::string> candidates;
  if (call.manager == "uv") {
    candidates = uv_environments(call, start, variables);
  } else if (call.manager == "pixi") {
    candidates = {project_at_or_above(start) + "/.pixi/envs/" +
                  (call.environment.empty() ? "default" : call.environment)};
  } else {
    candidates = call.manager == "poetry"
                     ? poetry_environments(project_at_or_above(start), variables)
                     : conda_environments(call, variables);
  }
  const std::string* found = find_where(candidates, [](const std::string& each) {
    return each.size() > 1 && system::is_program(each + "/bin/python");
  });
  return found != nullptr ? Result<std::string>(*found)
                          : failure("the environment of this `" + call.manager +
                                    " run` was not found; it may not have been created yet");
}

}  // namespace gpuwhy::inventory
