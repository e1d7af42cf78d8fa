#include "model/world.hpp"

#include "formats/packaging/metadata.hpp"
#include "util/text.hpp"

namespace gpuwhy {

std::string Interpreter::own_site() const {
  const SearchEntry* site = find_where(search_path, [](const SearchEntry& entry) {
    return entry.origin == SearchEntry::Origin::site;
  });
  return site != nullptr ? site->path : "";
}

const std::string* Package::requirement_on(std::string_view other) const {
  return find_where(requirements,
                    [&](const std::string& each) { return requirement_name(each) == other; });
}

const std::string* Package::requirement_on_any_build(std::string_view other) const {
  return find_where(requirements, [&](const std::string& each) {
    const std::string required = requirement_name(each);
    return required == other ||
           (cuda_major_in(required) && required.substr(0, required.rfind('-')) == other);
  });
}

std::optional<Version> lowest_required(const Package* package, std::string_view name) {
  const std::string* requirement =
      package != nullptr ? package->requirement_on_any_build(name) : nullptr;
  return requirement != nullptr ? lowest_admitted(*requirement) : std::nullopt;
}

const Owner* Release::owner() const {
  return find_where(owners, [](const Owner& each) { return each.intact; });
}

const Package* World::package_in(std::string_view site, std::string_view wheel_name,
                                 std::string_view conda_name) const {
  const Package* wheel = find_where(packages, [&](const Package& each) {
    return !each.conda && each.name == wheel_name && each.location == site;
  });
  const Package* conda = find_where(packages, [&](const Package& each) {
    return each.conda && each.name == conda_name && is_inside(site, each.location);
  });
  // pip can replace a conda package's files, and conda's record then stays behind.
  const bool replaced_by_pip =
      wheel != nullptr && (wheel->installer == "pip" || wheel->installer == "uv");
  return conda != nullptr && !replaced_by_pip ? conda : wheel;
}

bool World::can_start(const std::string& package) const {
  return !start_ups || has(*start_ups, package);
}

bool World::in_environment(std::string_view path) const {
  return (python.kind != "system" && is_inside(path, python.prefix)) ||
         std::ranges::any_of(python.search_path,
                             [&](const SearchEntry& entry) { return is_inside(path, entry.path); });
}

std::optional<std::string> World::without_directory(const std::string& variable,
                                                    const std::string& directory) const {
  std::vector<std::string> entries =
      split(value_of(variables, variable), variable == "LD_LIBRARY_PATH" ? ":;" : ":");
  std::erase_if(entries, [&](const std::string& each) {
    return normal_path(join_path(working_directory, each)) == normal_path(directory);
  });
  const std::string rest = join(entries, ":");
  return rest.empty() ? std::nullopt : std::optional(rest);
}

}  // namespace gpuwhy
