#include "replay/checks.hpp"

#include "packages/registry.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using Origin = SearchEntry::Origin;

void check_pip_over_conda(Process& process, const std::string& name, const Module& module) {
  const World& world = process.world();
  const std::string& wheel = registry::find(name)->pypi.core;
  const std::string& conda = registry::find(name)->conda.core;
  const Package* used = world.package_in(module.root.path, wheel, conda);
  const Package* recorded = world.package_in(module.root.path, "", conda);
  if (used != nullptr && recorded != nullptr && !used->conda &&
      Version::parse(used->version) != Version::parse(recorded->version)) {
    Fix fix = Manual{"remove " + conda + " with conda, then install one of the two again"};
    fix.actions.front().command = {
        "conda", "remove", "-y", "--force", "-p", world.python.base_prefix, conda};
    process.add_problem(
        {.code = Code::library_overwritten,
         .subject = wheel,
         .message = "pip has put " + used->label() + " over conda's " + recorded->label(),
         .fixes = {fix},
         .path = used->metadata,
         .fatal = false});
  }
}

}  // namespace

void check_shadowing(Process& process, const std::string& name, const Module& module) {
  if (registry::started_by(name) == nullptr) {
    return;
  }
  const Interpreter& python = process.world().python;
  const Origin origin = module.root.origin;
  // With the system's Python, the user's own directory is where packages are meant to go.
  if (origin == Origin::site || origin == Origin::pth_file ||
      (origin == Origin::user_site && python.kind == "system")) {
    check_pip_over_conda(process, name, module);
    return;
  }
  const SearchEntry* hidden = find_where(python.search_path, [&](const SearchEntry& entry) {
    return entry.origin == Origin::site && entry.path != module.root.path &&
           has(process.explorer().listing(entry.path), name + "/");
  });
  if (hidden == nullptr) {
    return;
  }
  Fix fix = Manual{
      is_installed_package(&module) ? "move it, unless that is meant" : "rename " + module.file,
      FixKind::launch};
  if (is_installed_package(&module) && origin == Origin::user_site) {
    fix = SetVariable{"PYTHONNOUSERSITE", "1"};
  } else if (is_installed_package(&module) && origin == Origin::pythonpath) {
    fix = DropPathEntry{"PYTHONPATH", module.root.path,
                        process.world().without_directory("PYTHONPATH", module.root.path)};
  }
  process.add_problem(
      {.code = Code::package_shadowed,
       .subject = name,
       .message = "the " + name + " in " + module.root.path + " hides the environment's own",
       .fixes = {fix},
       .path = module.file,
       .fatal = !is_installed_package(&module)});
}

}  // namespace gpuwhy::replay
