#include "inventory/choose_python.hpp"

#include <array>

#include "model/world.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

// The missing file at the end of a chain of links.
std::string end_of_links(std::string path) {
  constexpr int kMostLinks = 40;
  for (int step = 0; step < kMostLinks; ++step) {
    const auto target = system::link_target(path);
    if (!target) {
      break;
    }
    path = normal_path(join_path(parent_of(path), *target));
  }
  return path;
}

Result<std::string> usable_interpreter(const std::string& path) {
  switch (system::file_kind(path)) {
    case FileKind::absent: return failure("there is no Python at " + path);
    case FileKind::dangling_link:
      return failure(path + " is a dead link: " + end_of_links(path) +
                     " is gone. The Python that this environment was made from was moved or "
                     "removed; restore it, or make the environment again");
    case FileKind::link_loop: return failure(path + " is a loop of links");
    case FileKind::forbidden: return failure("no permission to reach " + path);
    default: break;
  }
  return system::is_program(path) ? Result<std::string>(path) : failure(path + " is not a program");
}

Result<std::string> interpreter_at(const std::string& given, const Variables& variables) {
  if (!contains(given, "/") && !system::is_directory(given)) {
    if (std::string found = find_on_path(given, variables); !found.empty()) {
      return found;
    }
  }
  const std::string path = system::absolute_path(given);
  if (!system::is_directory(path)) {
    return usable_interpreter(path);
  }
  for (const char* name : {"bin/python", "bin/python3", "python", "python3"}) {
    const FileKind kind = system::file_kind(join_path(path, name));
    if (kind != FileKind::absent && kind != FileKind::directory) {
      return usable_interpreter(join_path(path, name));
    }
  }
  return failure(path + " is not a Python environment: it has no bin/python");
}

Result<PythonChoice> python_of_caller(const Variables& variables) {
  if (const std::string path = value_of(variables, kCallingPython); !path.empty()) {
    return usable_interpreter(system::absolute_path(path)).map([](const std::string& usable) {
      return PythonChoice{usable, "the one that gpuwhy was started from"};
    });
  }
  // The shell skips a dead link and runs another Python, which is never what was meant.
  if (const std::string active = value_of(variables, "VIRTUAL_ENV"); !active.empty()) {
    if (system::file_kind(active + "/bin/python") == FileKind::dangling_link) {
      return failure(usable_interpreter(active + "/bin/python").error());
    }
  }
  for (const std::string name : {"python", "python3"}) {
    const std::string path = find_on_path(name, variables);
    if (path == join_path(system::working_directory(), name) &&
        !has(words(value_of(variables, "PATH"), ":"), parent_of(path))) {
      return failure("PATH leads to ./" + name + ", and gpuwhy runs no file of the project's " +
                     "unless it is named with --python");
    }
    if (!path.empty()) {
      return PythonChoice{path, "the first " + std::string(name) + " on PATH"};
    }
  }
  return failure(
      "no python or python3 is on PATH. Activate the environment, or name it with --python");
}

// In uv's cache, made by `uv tool install`, and made by pre-commit.
constexpr std::array kToolMarks{"/../../CACHEDIR.TAG", "/uv-receipt.toml", "/.install_state_v1"};
constexpr std::array<std::string_view, 4> kOwnPackages{"gpuwhy", "pip", "setuptools", "wheel"};

bool is_made_by_tool(const std::string& prefix) {
  return system::is_file(prefix + "/pyvenv.cfg") &&
         std::ranges::any_of(kToolMarks,
                             [&](const char* mark) { return system::is_file(prefix + mark); });
}

void add_packages(const std::string& prefix, std::vector<std::string>& packages) {
  for (const std::string& python : system::list_directory(prefix + "/lib", "python")) {
    const std::string site = join_path(prefix + "/lib", python + "site-packages");
    for (const std::string& name : system::list_directory(site)) {
      if (name.ends_with(".dist-info/")) {
        packages.emplace_back(before(name, "-"));
      }
    }
  }
}

}  // namespace

std::string find_on_path(const std::string& name, const Variables& variables) {
  const std::string path = optional_value(variables, "PATH").value_or("/usr/bin:/bin");
  for (const std::string& directory : split(path, ":")) {
    if (const std::string file = join_path(directory.empty() ? "." : directory, name);
        system::is_program(file)) {
      return system::absolute_path(file);
    }
  }
  return "";
}

Result<PythonChoice> choose_python(const std::string& given, const Variables& variables) {
  if (!given.empty()) {
    return interpreter_at(given, variables).map([](const std::string& path) {
      return PythonChoice{path, "given with --python"};
    });
  }
  return python_of_caller(variables);
}

std::string inactive_project_environment(std::string directory, const std::string& prefix) {
  for (; directory != "/"; directory = parent_of(directory)) {
    for (const char* name : {".venv", ".pixi/envs/default", "venv"}) {
      std::string candidate = join_path(directory, name);
      if (system::is_file(candidate + "/pyvenv.cfg") ||
          system::is_directory(candidate + "/conda-meta")) {
        const bool active = system::real_path(candidate) == system::real_path(prefix) ||
                            is_inside(prefix, directory + "/.pixi");
        return active ? "" : candidate;
      }
    }
    if (system::is_directory(directory + "/.git") ||
        system::is_file(directory + "/pyproject.toml")) {
      break;
    }
  }
  return "";
}

Variables without_tool_environment(Variables variables) {
  const std::string path = value_of(variables, "PATH");
  std::string_view rest = path;
  std::vector<std::string> prefixes;
  std::vector<std::string> packages;
  // `uv run --with gpuwhy` makes two.
  while (contains(rest, ":") && is_made_by_tool(parent_of(before(rest, ":")))) {
    prefixes.push_back(parent_of(before(rest, ":")));
    add_packages(prefixes.back(), packages);
    rest = after(rest, ":");
  }
  // One with other packages, as from `uvx --with PACKAGE gpuwhy`, is there to be examined.
  const auto is_own = [](const std::string& name) { return has(kOwnPackages, name); };
  if (!has(packages, "gpuwhy") || !std::ranges::all_of(packages, is_own)) {
    return variables;
  }
  variables["PATH"] = rest;
  if (has(prefixes, value_of(variables, "VIRTUAL_ENV"))) {
    variables.erase("VIRTUAL_ENV");
  }
  return variables;
}

}  // namespace gpuwhy::inventory
