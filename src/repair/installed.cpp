#include "repair/installed.hpp"

#include <elf.h>

#include "formats/packaging/metadata.hpp"
#include "repair/forecast.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {

catalogue::Platform platform_of(const World& world) {
  return {world.python.version, world.loader.machine == EM_AARCH64 ? "aarch64" : "x86_64", ""};
}

std::string install_site(const World& world) {
  const SearchEntry* user = find_where(world.python.search_path, [](const SearchEntry& each) {
    return each.origin == SearchEntry::Origin::user_site;
  });
  // In the order of sys.path, so the first is one that is imported.
  const Package* framework =
      user == nullptr ? nullptr : find_where(world.packages, [](const Package& each) {
        return !each.conda && !framework_in(each.name).empty();
      });
  return framework != nullptr && framework->location == user->path ? user->path
                                                                   : world.python.own_site();
}

const Package* installed_wheel(const World& world, std::string_view name) {
  const std::string site = install_site(world);
  const Package* wheel = find_where(world.packages, [&](const Package& each) {
    return !each.conda && each.name == name && each.location == site;
  });
  const Package* conda = conda_package(world, name == "torch" ? "pytorch" : name);
  const bool is_condas =
      wheel != nullptr &&
      (wheel->installer == "conda" ||
       (conda != nullptr && is_inside(site, conda->location) && wheel->installer.empty() &&
        Version::parse(conda->version) == Version::parse(wheel->version)));
  return is_condas ? nullptr : wheel;
}

const Package* conda_package(const World& world, std::string_view name) {
  return find_where(world.packages,
                    [&](const Package& each) { return each.conda && each.name == name; });
}

const Package* conda_framework(const World& world, std::string_view framework) {
  const std::string site = world.python.own_site();
  if ((framework != "torch" && framework != "jax") || install_site(world) != site) {
    return nullptr;
  }
  const Package* package = framework == "torch" ? world.package_in(site, "torch", "pytorch")
                                                : world.package_in(site, "jaxlib", "jaxlib");
  return package != nullptr && package->conda ? package : nullptr;
}

std::vector<std::string> forget_conda_package(World& world, const std::string& name) {
  const std::string own = name == "pytorch" ? "torch" : normal_package_name(name);
  const std::string site = world.python.own_site();
  std::vector<std::string> names{own};
  for (const Package& each : world.packages) {
    // conda's jaxlib holds the plugin too.
    if (name == "jaxlib" && each.name.starts_with("jax-cuda") &&
        installed_wheel(world, each.name) == nullptr) {
      add_once(names, each.name);
    }
  }
  std::erase_if(world.packages, [&](const Package& each) {
    return each.conda ? each.name == name : has(names, each.name) && each.location == site;
  });
  return names;
}

}  // namespace gpuwhy::repair
