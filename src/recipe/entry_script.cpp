#include "recipe/entry_script.hpp"

#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "recipe/names.hpp"
#include "recipe/project_code.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::recipe {
namespace {

bool has_main_name(const std::string& path) {
  return mentions("main_script", lowered(base_name(path)));
}

bool is_side_script(const std::string& path) {
  return mentions("side_script", lowered(has_main_name(path) ? parent_of(path) + "/" : path));
}

// The files that look as if they are meant to be started, the likeliest first.
std::vector<std::string> guess_scripts(const ProjectFiles& files) {
  constexpr size_t kMostRead = 80;
  constexpr int kDeepest = 3;
  const auto rank = [](const std::string& path) {
    return std::tuple(!has_main_name(path), std::ranges::count(path, '/'),
                      !mentions("first_script", lowered(base_name(path))));
  };
  std::vector<std::string> found;
  std::ranges::copy_if(files.paths, std::back_inserter(found), [&](const std::string& path) {
    // cog.yaml makes predict.py the hook of a hosting service.
    return path.ends_with(".py") && !is_side_script(path) &&
           std::ranges::count(path, '/') <= kDeepest &&
           (path != "predict.py" || !files.paths.contains("cog.yaml"));
  });
  std::ranges::stable_sort(found, {}, rank);
  found.resize(std::min(found.size(), kMostRead));
  std::erase_if(found, [&](const std::string& path) {
    const bool is_plainly_named = !contains(path, "/") && mentions("first_script", path);
    return !is_plainly_named && !mentions("script_code", files.open(path).value_or(""));
  });
  return found;
}

// The module of the project's likeliest command, and its package.
std::vector<std::string> own_modules(const ProjectFiles& files, const Manifest& manifest) {
  const LocalProject* project =
      find_where(manifest.projects, [](const LocalProject& each) { return each.directory == "."; });
  if (project == nullptr) {
    return {};
  }
  std::vector<std::string> names{replaced(normal_package_name(project->name), "-", "_")};
  if (!project->commands.empty()) {
    const auto likeliest = std::ranges::min(project->commands, {}, [](const auto& each) {
      return std::tuple(!contains(each.first, "train"), is_side_script(each.first),
                        !has_main_name(each.first));
    });
    names.insert(names.begin(), replaced(std::string(before(likeliest.second, ":")), ".", "/"));
  }
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    const std::string path = normal_directory(join_path(module_directory(files, "."), name));
    append_to(paths, {path + ".py", path + "/__init__.py"});
  }
  std::erase_if(paths, [&](const std::string& path) { return !files.paths.contains(path); });
  return paths;
}

// A library's __init__.py may be empty, and its README and notebooks show what is imported of it.
std::vector<std::string> modules_shown_in_use(const ProjectFiles& files,
                                              const std::string& package) {
  constexpr size_t kMostDocuments = 12;
  const RE2 import(R"((?:from|import) )" + RE2::QuoteMeta(std::string(base_name(package))) +
                   R"(\.([\w.]+))");
  std::vector<std::string> modules;
  size_t documents = 0;
  for (const std::string& path : files.paths) {
    const bool is_readme = !contains(path, "/") && mentions("document", lowered(path));
    if ((!is_readme && !path.ends_with(".ipynb")) || (!is_readme && ++documents > kMostDocuments)) {
      continue;
    }
    const std::string text = to_utf8(files.open(path).value_or(""));
    re2::StringPiece rest(text);
    for (std::string module; RE2::FindAndConsume(&rest, import, &module);) {
      for (const char* ending : {".py", "/__init__.py"}) {
        add_once(modules, join_path(package, replaced(module, ".", "/")) + ending);
      }
    }
  }
  std::erase_if(modules, [&](const std::string& each) { return !files.paths.contains(each); });
  return modules;
}

bool uses_framework(const ProjectFiles& files, const Recipe& recipe, const std::string& script) {
  return std::ranges::any_of(uses_of(files, recipe, {script}).uses, [](const Use& use) {
    const registry::Entry* entry = registry::of_module(before(use.import.module, "."));
    return entry != nullptr && entry->role != registry::Role::dependency;
  });
}

}  // namespace

std::vector<std::string> choose_scripts(const ProjectFiles& files, const Recipe& recipe,
                                        std::vector<std::string> started) {
  constexpr size_t kMostScripts = 5;
  constexpr size_t kMostBelowTop = 3;
  constexpr size_t kMostCandidates = 10;
  std::ranges::stable_sort(started, {}, [](const std::string& each) {
    return std::tuple(is_side_script(each), !has_main_name(each),
                      mentions("side_script", lowered(base_name(each))));
  });
  // Such as tests/main.py, where the README starts nothing likelier.
  std::vector<std::string> told_aside = started;
  std::erase_if(told_aside,
                [](const std::string& each) { return !mentions("first_script", base_name(each)); });
  const std::vector<std::string> told(started.begin(),
                                      std::ranges::find_if(started, is_side_script));
  const std::vector<std::string> guessed = guess_scripts(files);
  const std::vector<std::string> at_top(guessed.begin(),
                                        std::ranges::find_if(guessed, [](const std::string& each) {
                                          return contains(each, "/") || !has_main_name(each);
                                        }));
  std::vector<std::string> candidates;
  for (const auto& group :
       {told, at_top, told_aside, own_modules(files, recipe.manifest), guessed, started}) {
    for (const std::string& each : group) {
      add_once(candidates, each);
    }
  }
  if (candidates.empty()) {
    return {};
  }
  // A launcher may reach its framework through names that only a configuration has.
  const bool is_told = !told.empty() && mentions("first_script", base_name(told.front()));
  candidates.resize(std::min(candidates.size(), is_told ? 1 : kMostCandidates));
  const std::string* entry = find_where(candidates, [&](const std::string& each) {
    return is_told || uses_framework(files, recipe, each);
  });
  std::vector<std::string> scripts{entry != nullptr ? *entry : candidates.front()};
  for (const std::string& each : concatenated(told, at_top)) {
    add_once(scripts, each);
  }
  scripts.resize(std::min(scripts.size(), kMostScripts));
  // A shell script may start one of these through its variables.
  for (const std::string& each : guessed) {
    if (scripts.size() < kMostScripts + kMostBelowTop && contains(each, "/") &&
        mentions("first_script", base_name(each)) && !mentions("others_code", lowered(each))) {
      add_once(scripts, each);
    }
  }
  if (base_name(scripts.front()) == "__init__.py") {
    append_to(scripts, modules_shown_in_use(files, parent_of(scripts.front())));
  }
  return scripts;
}

}  // namespace gpuwhy::recipe
