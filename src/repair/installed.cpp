#include "repair/installed.hpp"

#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {

std::string install_site(const World& world) {
  const SearchEntry* user = find_where(world.python.search_path, [](const SearchEntry& each) {
    return each.origin == SearchEntry::Origin::user_site;
  });
  // In the order of sys.path, so the first is one that is imported.
  const Package* framework =
      user == nullptr ? nullptr : find_where(world.packages, [](const Package& each) {
        return !each.conda && (registry::framework_in(each.name) != nullptr);
      });
  return framework != nullptr && framework->location == user->path ? user->path
                                                                   : world.python.own_site();
}

const Package* installed_wheel(const World& world, std::string_view name) {
  const std::string site = install_site(world);
  const Package* wheel = find_where(world.packages, [&](const Package& each) {
    return !each.conda && each.name == name && each.location == site;
  });
  const Package* conda = conda_package(world, conda_name_of(name));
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

std::string conda_name_of(std::string_view wheel) {
  const registry::Entry* entry = registry::of_wheel(wheel);
  return entry != nullptr && entry->pypi.core == wheel && !entry->conda.name.empty()
             ? entry->conda.name
             : std::string(wheel);
}

const Package* conda_framework(const World& world, std::string_view framework) {
  const std::string site = world.python.own_site();
  const registry::Entry* entry = registry::find(framework);
  if (entry == nullptr || conda_framework_of(entry->conda.name).empty() ||
      install_site(world) != site) {
    return nullptr;
  }
  const Package* package = world.package_in(site, entry->pypi.core, entry->conda.name);
  return package != nullptr && package->conda ? package : nullptr;
}

std::vector<std::string> forget_conda_package(World& world, const std::string& name) {
  const std::string own = registry::wheel_name_of(name);
  const registry::Entry* entry = registry::of_conda(name);
  const std::string site = world.python.own_site();
  std::vector<std::string> names{own};
  for (const Package& each : world.packages) {
    // One of conda's packages can hold what PyPI has in several parts.
    if (entry != nullptr && entry->conda.name == name && entry->has_part(each.name) &&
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
