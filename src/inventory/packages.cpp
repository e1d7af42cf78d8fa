
#include "formats/packaging/metadata.hpp"
#include "inventory/describe.hpp"
#include "packages/registry.hpp"
#include "system/files.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::inventory {
namespace {

// Requirements come before the long description, and before conda's list of files.
constexpr size_t kMetadataStart = size_t{64} << 10;

bool is_gpu_package(const Package& package) {
  const registry::Entry* entry =
      package.conda ? registry::of_conda(package.name) : registry::of_wheel(package.name);
  return entry != nullptr && entry->role != registry::Role::dependency;
}

void read_details(Package& package, std::vector<Unknown>& unknowns) {
  if (!is_gpu_package(package) || (!package.conda && !package.metadata.ends_with(".dist-info"))) {
    return;
  }
  if (auto requirements = read_requirements(package)) {
    package.requirements = std::move(*requirements);
  } else {
    unknowns.push_back({"what " + package.label() + " requires",
                        "cannot read its metadata in " + package.metadata + ": " +
                            requirements.error() + ". Reinstalling the package restores it"});
  }
  if (!package.conda) {
    package.installer = trimmed(system::read_file(package.metadata + "/INSTALLER").value_or(""));
  }
}

void add_wheels(const std::string& site, std::vector<Package>& packages) {
  for (const std::string& entry : system::list_directory(site)) {
    const std::string name(before(entry, "/"));
    const std::vector<std::string> parts =
        split(before(before(name, ".dist-info"), ".egg-info"), "-");
    // pip leaves "~orch" behind when it is interrupted.
    if ((name.ends_with(".dist-info") || name.ends_with(".egg-info")) && !name.starts_with('~')) {
      Package& package = packages.emplace_back();
      package.name = normal_package_name(parts[0]);
      package.version = parts.size() > 1 ? parts[1] : "";
      package.location = site;
      package.metadata = join_path(site, name);
    }
  }
}

void add_conda_packages(const std::string& prefix, std::vector<Package>& packages) {
  for (const std::string& name : system::list_directory(prefix + "/conda-meta")) {
    const std::vector<std::string> parts = split(before(name, ".json"), "-");
    if (name.ends_with(".json") && parts.size() >= 3) {
      Package& package = packages.emplace_back();
      package.name = join({parts.begin(), parts.end() - 2}, "-");
      package.version = parts[parts.size() - 2];
      package.build = parts.back();
      package.conda = true;
      package.location = prefix;
      package.metadata = join_path(prefix, "conda-meta/" + name);
    }
  }
}

}  // namespace

Result<std::vector<std::string>> read_requirements(const Package& package) {
  if (!package.conda) {
    return system::read_start(package.metadata + "/METADATA", kMetadataStart)
        .map(to_utf8)
        .and_then(wheel_requirements);
  }
  return system::read_start(package.metadata, kMetadataStart)
      .and_then(conda_requirements)
      .or_else([&](const std::string&) {
        return system::read_file(package.metadata).and_then(conda_requirements);
      });
}

std::vector<Package> list_packages(const Interpreter& python, std::vector<Unknown>& unknowns) {
  std::vector<Package> packages;
  for (const SearchEntry& entry : python.search_path) {
    if (entry.origin != SearchEntry::Origin::standard_library) {
      add_wheels(entry.path, packages);
    }
  }
  add_conda_packages(python.base_prefix, packages);
  for (Package& package : packages) {
    read_details(package, unknowns);
  }
  return packages;
}

}  // namespace gpuwhy::inventory
