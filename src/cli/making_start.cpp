// The environment's Python, and what the project takes from elsewhere than an index.
#include <filesystem>

#include "apply/git.hpp"
#include "cli/examination.hpp"
#include "cli/making.hpp"
#include "formats/logs/build_log.hpp"
#include "inventory/choose_python.hpp"
#include "recipe/names.hpp"
#include "recipe/project_code.hpp"
#include "recipe/real_uses.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {

// Gives its Python, or "".
std::string Making::fetch_from_conda_forge(bool needs_python) {
  std::vector<std::string>& wanted = draft_.from_conda;
  std::erase_if(wanted, [&](const std::string& each) {
    return has(recipe_.conda_programs, each) && !inventory::find_on_path(each, variables_).empty();
  });
  const bool has_modules = std::ranges::any_of(
      wanted, [&](const auto& each) { return !has(recipe_.conda_programs, each); });
  std::vector<std::string> specs = wanted;
  if (needs_python || has_modules) {
    specs.push_back("python=" + draft_.python.text());
  }
  // Their compiled parts will meet the environment's own.
  for (const std::string& name :
       has_modules ? recipe::words_of("shared_with_conda") : std::vector<std::string>()) {
    if (const auto version =
            Version::parse(draft_.lock.contains(name) ? draft_.lock[name].version : "")) {
      specs.push_back(name + "=" + version->first(2).text());
    }
  }
  const std::string prefix = environment_.conda_prefix();
  CommandLine command = apply::conda_forge_command(apply::find_conda(variables_), prefix, specs);
  if (specs.empty()) {
    return "";
  }
  const bool was_there = system::is_directory(prefix + "/conda-meta");
  if (was_there) {
    std::ranges::replace(command, std::string("create"), std::string("install"));
  }
  Result<std::string> fetched = failure("there is no conda or micromamba here");
  if (!command.empty()) {
    say("fetching " + listed(specs) + " from conda-forge");
    fetched = runner_.run(command, variables_).map_error(first_build_error);
  }
  if (!fetched) {
    const std::vector<std::string> lost = std::exchange(wanted, {});
    for (const std::string& name : lost) {
      draft_.left_out[name] =
          "it comes from conda, and " +
          (command.empty() ? fetched.error() : "conda-forge did not supply it: " + fetched.error());
    }
    if (std::error_code ignored; !was_there) {
      std::filesystem::remove_all(prefix, ignored);
    }
    return lost.empty() || !needs_python ? "" : fetch_from_conda_forge(true);
  }
  if (has_modules) {
    static_cast<void>(environment_.add_to_search_path(
        "conda-forge", prefix + "/lib/python" + draft_.python.text() + "/site-packages"));
  }
  return needs_python || has_modules ? prefix + "/bin/python" : "";
}

// For the modules that the entry script lacks and the index could not supply.
Result<void> Making::turn_to_conda_forge() {
  const recipe::Draft had = draft_;
  draft_.from_conda =
      recipe::modules_for_conda(recipe::failures_among(recipe_, results_), recipe_, draft_);
  const bool has_come = !draft_.from_conda.empty() && !fetch_from_conda_forge(false).empty();
  draft_.from_conda = concatenated(had.from_conda, draft_.from_conda);
  draft_.left_out = had.left_out;
  std::erase_if(draft_.left_out, [&](const auto& each) {
    return has(draft_.from_conda, replaced(each.first, "-", "_"));
  });
  return has_come ? try_uses() : Result<void>();
}

Result<void> Making::create() {
  const std::string version = draft_.python.text();
  if (auto marked = environment_.refuse_to_start(); !marked) {
    return marked;
  }
  const std::string installed = uv_.find_python(version, false);
  const std::string from_conda = fetch_from_conda_forge(installed.empty());
  const auto with_python = [&](const CommandLine& choice) {
    return runner_.run(uv_.command(concatenated({"venv", "--allow-existing", "--no-project",
                                                 "--prompt", recipe_.name, environment_.path()},
                                                choice)),
                       variables_);
  };
  const std::string whole = from_conda.empty() ? installed : from_conda;
  if (whole.empty()) {
    say("asking uv for Python " + version);
  }
  auto made = with_python(whole.empty() ? CommandLine{"--managed-python", "--python", version}
                                        : CommandLine{"--python", whole});
  if (const std::string partial = !made && whole.empty() ? uv_.find_python(version, true) : "";
      !partial.empty()) {
    say("taking " + partial + ", which lacks its headers or a part of the standard library");
    made = with_python({"--python", partial});
  }
  if (!made) {
    return failure(runner_.explained(whole.empty()
                                         ? "Python " + version +
                                               " is not installed, and neither conda-forge nor uv "
                                               "supplied it. --python-version names another"
                                         : "cannot make the environment",
                                     made.error()));
  }
  uv_.use_python(version, system::real_path(environment_.python()));
  environment_.link_programs(draft_.from_conda);
  return {};
}

void Making::add_remote(const RemotePackage& remote) {
  say("fetching " + remote.address);
  const std::string clone = scratch_ + "/clone-" + std::to_string(&remote - recipe_.remote.data());
  const auto address =
      remote.address.starts_with("git+")
          ? apply::address_as_of(remote.address, recipe_.date, clone, variables_, runner_)
          : Result<std::string>(remote.address);
  const ResolverAnswer alone =
      address ? solver_.ask_alone(draft_, *address, draft_.cutoff, false, false)
              : tl::unexpected(Refusal{.text = address.error()});
  if (alone && !alone->empty()) {
    recipe::Draft changed = draft_;
    if (has(recipe_.without_dependencies, remote.address) ||
        has(recipe_.without_dependencies, remote.name)) {
      changed.alone.insert(*alone->begin());
    } else {
      changed.require({.name = alone->begin()->first, .url = *address});
    }
    changed.held.erase(alone->begin()->first);
    changed.left_out.erase(alone->begin()->first);
    if (const auto settled = solver_.settle(changed, true); settled) {
      draft_ = changed;
    } else {
      draft_.left_out[remote.address] = settled.error();
    }
    return;
  }
  const std::string said = alone ? "" : alone.error().printed;
  if (!module_missed_by_build(said).empty()) {
    draft_.extensions.push_back({.name = remote.name, .url = *address});
    return;
  }
  const std::string cause = "it cannot be had: " +
                            (said.empty() && !alone ? alone.error().text : first_build_error(said));
  const std::string name = recipe::published_as(remote.address);
  if (name.empty() ||
      !mender_.add_published(
          draft_, name, "its makers' release stands for " + remote.address + ", as " + cause)) {
    draft_.left_out[remote.address] = cause;
  }
}

bool Making::take_published(const Requirement& unbuilt) {
  const std::string name = recipe::published_as(unbuilt.url);
  recipe::Draft changed = draft_;
  changed.left_out.erase(unbuilt.name.empty() ? unbuilt.url : unbuilt.name);
  if (name.empty() ||
      !mender_.add_published(
          changed, name, "its makers' release stands for " + unbuilt.url + ", whose build fails")) {
    return false;
  }
  draft_ = changed;
  return true;
}

Result<void> Making::link_projects() {
  const auto in_project = [&](const std::string& path) {
    return normal_path(join_path(project_.directory, path));
  };
  for (const LocalProject& each : recipe_.manifest.projects) {
    if (auto linked = each.is_compiled
                          ? Result<void>()
                          : environment_.link_project(each, in_project(each.directory),
                                                      in_project(recipe::module_directory(
                                                          project_.files, each.directory)));
        !linked) {
      return linked;
    }
  }
  if (auto linked = recipe_.imported_as.empty()
                        ? Result<void>()
                        : environment_.link_as_package(recipe_.imported_as, project_.directory);
      !linked) {
    return linked;
  }
  // Authors start such a script with -m or with PYTHONPATH=., and forget to say so.
  return contains(recipe_.script, "/")
             ? environment_.add_to_search_path("project", project_.directory)
             : Result<void>();
}

}  // namespace gpuwhy::cli
