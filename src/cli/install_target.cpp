#include "cli/install_target.hpp"

#include "formats/packaging/installed_files.hpp"
#include "formats/packaging/metadata.hpp"
#include "inventory/source_tree.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "repair/blockers.hpp"
#include "repair/installed.hpp"
#include "replay/builds.hpp"
#include "replay/replay.hpp"
#include "replay/wheel_fit.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

using apply::Wanted;

Result<Wanted> wanted_at_path(const std::string& given) {
  const std::string path = system::absolute_path(given);
  if (system::is_file(path) && base_name(path) != "setup.py") {
    return Wanted{path.ends_with(".whl") ? Wanted::Kind::wheel : Wanted::Kind::source, path};
  }
  const std::string directory = system::is_file(path) ? parent_of(path) : path;
  if (!system::is_directory(directory)) {
    return failure(given + " does not exist");
  }
  return inventory::read_source_tree(directory).map([&](const inventory::SourceTree& tree) {
    return Wanted{.kind = Wanted::Kind::source,
                  .text = directory,
                  .has_cuda = tree.has_cuda,
                  .build_requires = tree.build_requires};
  });
}

bool is_kept_as_it_is(const World& world, const Package& package) {
  const registry::Entry* entry = registry::of_wheel(package.name);
  return (entry != nullptr && entry->is_framework()) || package.name.starts_with("nvidia-") ||
         (world.python.kind == "conda" && repair::installed_wheel(world, package.name) == nullptr);
}

// One such as bitsandbytes stands on another framework's CUDA, so the user may ask for another
// release.
bool moves_on_request(const World& world, const Package& package) {
  const registry::Entry* entry = registry::of_wheel(package.name);
  return !is_kept_as_it_is(world, package) ||
         (entry != nullptr && !entry->is_main() &&
          repair::installed_wheel(world, package.name) != nullptr);
}

std::vector<std::string> target_texts(const std::vector<Version>& targets,
                                      const std::function<std::string(const Version&)>& text_of) {
  std::vector<std::string> texts;
  for (const Version& target : targets) {
    add_once(texts, text_of(target));
  }
  return texts;
}

}  // namespace

InstallTarget::InstallTarget(inventory::Inventory& inventory, const Variables& variables)
    : explorer_(*inventory.world, inventory.source.get()),
      launch_(variables),
      installer_(repair::wheel_installer(explorer_)),
      room_(inventory::build_room(variables)) {
  replay_start_up();
  const std::vector<Gpu> gpus = driver_ ? driver_->gpus : std::vector<Gpu>();
  Variables own = world().variables;
  BuildNeeds needs{
      .cuda = cuda_without_framework(), .is_by_setuptools = true, .is_known_whole = true};
  if (framework_.cuda) {
    // --gpu outweighs a list that the shell happens to have.
    if (world().machine.assumed && gpus.front().capability) {
      own.erase(registry::find(framework_.name)->architectures_variable);
    }
    needs = replay::extension_needs(explorer_, framework_, own, gpus, true);
  }
  for (const Gpu& gpu : needs.targets.empty() ? gpus : std::vector<Gpu>()) {
    if (gpu.capability) {
      add_once(needs.targets, *gpu.capability);
    }
  }
  build_ = replay::predict_build(explorer_, own, needs);
  toolkit_.emplace(world(), outcomes_, build_, installer_, variables);
}

void InstallTarget::replay_start_up() {
  for (const registry::Entry& entry : registry::entries()) {
    if (auto outcome = entry.has_extensions ? replay::replay(explorer_, {.imports = {entry.name}})
                                            : failure("");
        outcome && outcome->framework(entry.name) != nullptr) {
      framework_ = *outcome->framework(entry.name);
      outcomes_.push_back(std::move(*outcome));
    }
  }
  if (outcomes_.empty()) {
    outcomes_ = replay::predict(explorer_, {}).value_or(std::vector<Outcome>());
    outcomes_.push_back(*replay::replay(explorer_, {.opens = "libcuda.so.1"}));
    outcomes_.push_back(*replay::replay(explorer_, {.opens = "libstdc++.so.6"}));
  }
  driver_ = world().machine.assumed ? world().machine.assumed : replay::find_driver(explorer_);
}

Version InstallTarget::cuda_without_framework() const {
  for (const Outcome& outcome : outcomes_) {
    for (const FrameworkUse& use : outcome.frameworks) {
      if (use.cuda && use.cuda->size() > 1) {
        return *use.cuda;
      }
    }
  }
  // The first of a major runs on every driver of that major, and CUDA 13 has dropped older GPUs.
  const bool takes_13 =
      driver_ && driver_->cuda.value_or(Version{13}) >= Version{13} &&
      std::ranges::none_of(driver_->gpus, [](const Gpu& each) {
        return each.capability && each.capability < tables::cuda_release({13, 0})->gpus;
      });
  return takes_13
             ? Version{13, 0}
             : std::min(Version{12, 9}, driver_ && driver_->cuda ? *driver_->cuda : Version{12, 9});
}

Result<Wanted> InstallTarget::as_installed(Wanted wanted, const Package& installed) {
  std::vector<std::string> files;
  for (const InstalledFile& file :
       files_in_wheel_record(system::read_file(installed.metadata + "/RECORD").value_or(""))) {
    files.push_back(file.path);
  }
  const auto version = PackageVersion::parse(installed.version);
  const std::string misfit =
      is_kept_as_it_is(world(), installed) ? "" : misfit_of(installed.location, files);
  if (version && !admits(wanted.requirement.specifiers, *version)) {
    return moves_on_request(world(), installed)
               ? Result<Wanted>(wanted)
               : failure("install keeps " + installed.label() + " as it is. `gpuwhy fix` and " +
                         "`gpuwhy plan` choose another release");
  }
  wanted.is_installed = misfit.empty();
  if (wanted.is_installed) {
    return wanted;
  }
  say("the installed " + installed.label() + " " + misfit);
  // A project's own extension may have the name of a stranger's package on the index.
  const std::string origin =
      system::read_file(installed.metadata + "/direct_url.json").value_or("");
  const std::string path(before(after(origin, "\"file://"), "\""));
  const std::string source = system::read_file(path + ".from").value_or(path);
  if (system::is_directory(source)) {
    return wanted_at_path(source);
  }
  return origin.empty() || wanted.known
             ? Result<Wanted>(wanted)
             : failure(installed.name +
                       " did not come from an index. Name its source: gpuwhy install DIR");
}

Result<Wanted> InstallTarget::read_argument(const std::string& text) {
  const auto requirement = Requirement::parse(text);
  if (contains(text, "://")) {
    const bool is_wheel = before(text, "#").ends_with(".whl");
    return Wanted{is_wheel ? Wanted::Kind::wheel : Wanted::Kind::source, text,
                  requirement.value_or(Requirement())};
  }
  // As for pip, a bare name is no directory unless that has something to build.
  if (contains(text, "/") || text.starts_with('.') || system::is_file(text + "/setup.py") ||
      system::is_file(text + "/pyproject.toml") || (system::is_file(text) && contains(text, "."))) {
    return wanted_at_path(text);
  }
  if (!requirement) {
    return failure("\"" + text +
                   "\" is neither a directory nor a requirement: " + requirement.error());
  }
  Wanted wanted{.text = requirement->text(),
                .requirement = *requirement,
                .known = builds::source_package(requirement->name)};
  if (wanted.known && !(wanted.known->wheel_url + wanted.known->find_links).empty()) {
    wanted.has_cuda = true;
  }
  const Package* installed = find_where(world().packages, [&](const Package& each) {
    return !each.conda && each.name == requirement->name;
  });
  return installed != nullptr ? as_installed(wanted, *installed) : wanted;
}

std::string InstallTarget::obstacle() const {
  if (!framework_.name.empty() && !framework_.cuda) {
    return framework_.build + " is not built for CUDA. `gpuwhy fix --imports " + framework_.name +
           "` replaces it";
  }
  for (const BuildFault& fault : build_.faults) {
    if (fault.kind == BuildFault::Kind::no_target) {
      return "no GPU is in sight. Name the one to build for, such as --gpu A100";
    }
    if (fault.kind == BuildFault::Kind::target_refused) {
      return framework_.build + " cannot build for " + fault.subject;
    }
    if (fault.kind == BuildFault::Kind::no_python_headers) {
      return "this Python has no Python.h. Use one that has its headers, such as uv's or conda's";
    }
  }
  return toolkit_->obstacle();
}

Variables InstallTarget::build_variables(const Wanted& wanted) const {
  const builds::SourcePackage known = wanted.known.value_or(builds::SourcePackage());
  const std::vector<Version>& targets = build_.needs.targets;
  const std::string majors = join(
      target_texts(targets, [](const Version& each) { return each.first(1).text() + "0"; }), ";");
  Variables variables{{"MAX_JOBS", std::to_string(room_.jobs(known.gib_per_job))}};
  for (const auto& [name, value] : obstacle().empty() ? known.to_build : Variables()) {
    variables[name] = apply::with_placeholders(value, {{"majors", majors}});
  }
  for (auto& [name, value] : variables) {
    value = optional_value(launch_, name).value_or(value);
  }
  if (wanted.has_cuda != false && framework_.cuda && !targets.empty()) {
    // Many packages leave their kernels out where they see no GPU, unless this is set.
    variables["FORCE_CUDA"] = "1";
    const std::string& name = registry::find(framework_.name)->architectures_variable;
    const bool is_named = !world().machine.assumed && !value_of(launch_, name).empty();
    variables[name] =
        is_named ? value_of(launch_, name) : join(target_texts(targets, &Version::text), ";");
  }
  return variables;
}

std::string InstallTarget::constraints(const std::vector<Wanted>& wanted) {
  std::vector<std::string> kept;
  std::vector<std::string> seen;
  const std::vector<std::string> unmet = repair::unmet_requirements(explorer_);
  for (const Package& package : world().packages) {
    const Wanted* asked = find_where(
        wanted, [&](const Wanted& each) { return each.requirement.name == package.name; });
    const auto version = PackageVersion::parse(package.version);
    if (package.conda || has(seen, package.name) || !version) {
      continue;
    }
    seen.push_back(package.name);
    if (is_kept_as_it_is(world(), package) &&
        (asked == nullptr || admits(asked->requirement.specifiers, *version))) {
      kept.push_back(package.name + "==" + package.version);
    }
    if (asked != nullptr || repair::installed_wheel(world(), package.name) == nullptr) {
      continue;
    }
    const Ties& ties = explorer_.ties(package);
    for (const auto* texts : {&ties.requirements, &ties.bounds}) {
      for (const std::string& text : *texts) {
        const auto requirement = Requirement::parse(text);
        if (requirement && !requirement->specifiers.empty() &&
            !has(unmet, package.label() + " requires " + text)) {
          add_once(kept, Requirement{requirement->name, {}, requirement->specifiers}.text());
        }
      }
    }
  }
  return join(kept, "\n") + "\n";
}

std::vector<Variables> InstallTarget::placeholders() {
  if (!framework_.cuda) {
    return {};
  }
  Variables values{
      {"cuda", framework_.cuda->first(1).text()},
      {"cuda_minor", std::to_string(framework_.cuda->part(1))},
      {"framework", Version::parse(framework_.version).value_or(Version()).first(2).text()}};
  // Some wheels bear the other ABI's name.
  std::vector<Variables> both(2, values);
  const bool is_new = replay::has_new_abi(explorer_, framework_);
  both[0]["abi"] = is_new ? "TRUE" : "FALSE";
  both[1]["abi"] = is_new ? "FALSE" : "TRUE";
  return both;
}

std::string InstallTarget::misfit_of(const std::string& directory,
                                     const std::vector<std::string>& files) {
  std::vector<std::string> compiled;
  for (const std::string& file : files) {
    if (file.ends_with(".so")) {
      compiled.push_back(normal_path(join_path(directory, file)));
    }
  }
  return replay::misfit_of(explorer_, compiled, framework_.name, build_.needs.targets);
}

}  // namespace gpuwhy::cli
