#include "apply/layout.hpp"

#include <array>
#include <filesystem>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

constexpr std::array kPackageDirectories{"bin",   "lib", "lib64",     "include",
                                         "share", "etc", "conda-meta"};

std::vector<std::string> sites_in(const std::string& prefix) {
  std::vector<std::string> sites;
  for (const std::string lib : {"lib/", "lib64/", "local/lib/", "local/lib64/"}) {
    for (const std::string& python : system::list_directory(join_path(prefix, lib), "py")) {
      for (const char* name : {"site-packages", "dist-packages"}) {
        if (system::is_directory(join_path(prefix, lib + python + name))) {
          sites.push_back(lib + python + name);
        }
      }
    }
  }
  return sites;
}

bool is_conda_record(const std::string& path) {
  return parent_of(path) == "conda-meta" && path.ends_with(".json");
}

}  // namespace

Layout::Layout(const std::string& prefix, Links links)
    : prefix_(system::real_path(prefix)),
      links_(std::move(links)),
      is_conda_(system::is_directory(prefix_ + "/conda-meta")) {
  for (const std::string& site : sites_in(prefix_)) {
    sites_.emplace(site, site);
    sites_.emplace(resolve(site).value_or(site), site);
  }
  for (const char* name : kPackageDirectories) {
    package_directories_.emplace_back(name);
    add_once(package_directories_, resolve(name).value_or(name));
  }
}

std::optional<std::string> Layout::resolve(const std::string& directory) const {
  const auto [known, is_new] = resolved_.try_emplace(directory);
  if (is_new) {
    std::error_code ignored;
    const std::string real =
        std::filesystem::weakly_canonical(join_path(prefix_, directory), ignored);
    if (is_at_or_inside(real, prefix_)) {
      const std::string name = real.substr(std::min(prefix_.size() + 1, real.size()));
      known->second = is_left_out(name) ? std::nullopt : std::optional(name);
    }
    for (const auto& [link, target] : links_) {
      if (is_at_or_inside(real, target)) {
        known->second = link + real.substr(target.size());
      }
    }
  }
  return known->second;
}

std::string Layout::top_level_of(const std::string& path) const {
  for (const auto& [site, usual] : sites_) {
    if (is_inside(path, site)) {
      return path.substr(0, path.find('/', site.size() + 1));
    }
  }
  return "";
}

bool Layout::leads_to_packages(const std::string& directory) const {
  return has(kPackageDirectories, directory) || std::ranges::any_of(sites_, [&](const auto& site) {
           return is_at_or_inside(site.first, directory);
         });
}

bool Layout::is_for_packages(const std::string& path) const {
  return !top_level_of(path).empty() ||
         std::ranges::any_of(package_directories_,
                             [&](const std::string& each) { return is_inside(path, each); });
}

bool Layout::is_in_condas_lib(const std::string& path) const {
  return is_conda_ && path.starts_with("lib/") && top_level_of(path).empty();
}

std::string Layout::metadata_of(const std::string& path) const {
  std::string top = top_level_of(path);
  if (top.ends_with(".dist-info") || top.ends_with(".egg-info")) {
    return top;
  }
  return is_conda_record(path) ? path : "";
}

std::vector<std::string> Layout::installed_metadata() const {
  std::vector<std::string> directories{"conda-meta"};
  for (const auto& [site, usual] : sites_) {
    add_once(directories, resolve(site).value_or(usual));
  }
  std::vector<std::string> found;
  for (const std::string& directory : directories) {
    for (const std::string& name : system::list_directory(join_path(prefix_, directory))) {
      if (std::string path = metadata_of(join_path(directory, before(name, "/"))); !path.empty()) {
        found.push_back(std::move(path));
      }
    }
  }
  return found;
}

bool Layout::is_record(const std::string& path) const {
  const std::string metadata = metadata_of(path);
  // pip renames what it is about to remove to "~ame".
  return !metadata.empty() && !base_name(metadata).starts_with('~') &&
         (is_conda_record(path) || path == metadata + "/RECORD" ||
          path == metadata + "/installed-files.txt");
}

std::vector<InstalledFile> Layout::files_in(const std::string& path,
                                            const std::string& file) const {
  const std::string text = system::read_file(file).value_or("");
  if (is_conda_record(path)) {
    return files_in_conda_record(text);
  }
  const std::string metadata = metadata_of(path);
  const std::string site = join_path(prefix_, sites_.at(parent_of(metadata)));
  const std::string base = path.ends_with("/RECORD") ? site : join_path(site, base_name(metadata));
  std::vector<InstalledFile> files = files_in_wheel_record(text);
  for (InstalledFile& each : files) {
    std::string whole = normal_path(join_path(base, each.path));
    // Behind a link, "../../../bin" may count from either name of site-packages.
    if (each.path.starts_with("..") && !is_inside(whole, prefix_)) {
      whole = normal_path(join_path(system::real_path(base), each.path));
    }
    each.path = whole.starts_with(prefix_ + "/") ? whole.substr(prefix_.size() + 1) : whole;
  }
  return files;
}

}  // namespace gpuwhy::apply
