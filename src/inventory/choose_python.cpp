#include "inventory/choose_python.hpp"

#include <array>

#include "formats/python/notebook.hpp"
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
    if (const std::string path = find_on_path(name, variables); !path.empty()) {
      return PythonChoice{path, "the first " + std::string(name) + " on PATH"};
    }
  }
  return failure(
      "no python or python3 is on PATH. Activate the environment, or name it with --python");
}

// In Jupyter's order.
std::vector<std::string> jupyter_directories(const Variables& variables) {
  std::vector<std::string> directories = words(value_of(variables, "JUPYTER_PATH"), ":");
  if (const auto python = python_of_caller(variables)) {
    directories.push_back(parent_of(parent_of(python->path)) + "/share/jupyter");
  }
  std::string shared = value_of(variables, "XDG_DATA_HOME");
  shared = shared.empty() ? value_of(variables, "HOME") + "/.local/share" : shared;
  const std::string own = value_of(variables, "JUPYTER_DATA_DIR");
  directories.insert(directories.end(), {own.empty() ? shared + "/jupyter" : own,
                                         "/usr/local/share/jupyter", "/usr/share/jupyter"});
  return directories;
}

Result<PythonChoice> python_of_kernel(const std::string& kernel, const Variables& variables) {
  for (const std::string& directory : jupyter_directories(variables)) {
    const std::string file = join_path(directory, "kernels/" + lowered(kernel) + "/kernel.json");
    if (!system::is_file(file)) {
      continue;
    }
    const auto spec = system::read_file(file).and_then(
        [&](const std::string& text) { return parse_kernel_spec(text, variables); });
    if (!spec) {
      return failure("cannot read the notebook's kernel " + file + ": " + spec.error());
    }
    if (!base_name(spec->program).starts_with("python")) {
      return failure("the notebook's kernel starts through " + spec->program + " (see " + file +
                     "), so its Python is unknown. Name it with --python");
    }
    // A bare "python" means the one that Jupyter itself runs on.
    const std::string beside = parent_of(parent_of(directory)) + "/bin/" + spec->program;
    const bool bare = !contains(spec->program, "/") && !directory.starts_with("/usr/");
    return interpreter_at(bare && system::is_program(beside) ? beside : spec->program, variables)
        .map([&](const std::string& path) {
          return PythonChoice{path, "the notebook's kernel " + kernel, spec->variables};
        });
  }
  return python_of_caller(variables).map([&](PythonChoice choice) {
    choice.because += ", as the notebook's kernel " + kernel + " is not installed";
    return choice;
  });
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

Result<PythonChoice> choose_python(const std::string& given, const std::string& kernel,
                                   const Variables& variables) {
  if (!given.empty()) {
    return interpreter_at(given, variables).map([](const std::string& path) {
      return PythonChoice{path, "given with --python"};
    });
  }
  return kernel.empty() ? python_of_caller(variables) : python_of_kernel(kernel, variables);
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
