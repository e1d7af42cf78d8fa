#include "replay/copies.hpp"

#include <array>

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// Where WSL2, GKE, NixOS, Apptainer and Debian's alternatives put the driver.
constexpr std::array kDriverDirectories{"/usr/lib/wsl/lib",
                                        "/usr/local/nvidia/lib64",
                                        "/home/kubernetes/bin/nvidia/lib64",
                                        "/run/opengl-driver/lib",
                                        "/.singularity.d/libs",
                                        "/usr/lib64-nvidia",
                                        "/usr/lib/x86_64-linux-gnu/nvidia/current"};

void add_package_directories(Explorer& explorer, const std::string& site,
                             std::vector<std::string>& directories) {
  for (const std::string& name : explorer.listing(site)) {
    if (name == "nvidia/") {
      for (const std::string& inner : explorer.listing(join_path(site, "nvidia"))) {
        directories.push_back(join_path(site, name).append(inner).append("lib"));
      }
    } else if (const registry::Entry* entry = registry::find(before(name, "/"));
               entry != nullptr && !entry->library_directory.empty()) {
      directories.push_back(join_path(site, name + entry->library_directory));
    } else if (name.ends_with(".libs/")) {
      directories.push_back(join_path(site, name));
    }
  }
}

std::vector<std::string> directories_to_search(Explorer& explorer, const std::string& name,
                                               const Route& route) {
  const World& world = explorer.world();
  std::vector<std::string> directories;
  for (const Place& place : route ? *route : std::vector<Place>()) {
    if (place.stage != FoundBy::cache) {
      directories.push_back(place.directory);
    }
  }
  for (const SearchEntry& entry : world.python.search_path) {
    add_package_directories(explorer, entry.path, directories);
  }
  directories.push_back(world.python.prefix + "/lib");
  for (const std::string& directory : words(value_of(world.variables, "LD_LIBRARY_PATH"), ":;")) {
    directories.push_back(join_path(world.working_directory, directory));
  }
  for (const auto& [cached, path] : explorer.cached_libraries(tables::library_stem(name) + ".so")) {
    directories.push_back(parent_of(path));
  }
  for (const Toolkit& toolkit : world.toolkits) {
    for (const char* inner : {"/lib64", "/lib", "/extras/CUPTI/lib64"}) {
      directories.push_back(toolkit.path + inner);
    }
  }
  if (name.starts_with("libcuda.")) {
    directories.insert(directories.end(), kDriverDirectories.begin(), kDriverDirectories.end());
  }
  return directories;
}

std::vector<std::string> sibling_wheels(Explorer& explorer, const std::string& directory) {
  std::vector<std::string> directories;
  const std::string wheels = parent_of(parent_of(directory));
  if (base_name(wheels) != "nvidia") {
    return directories;
  }
  for (const std::string& inner : explorer.listing(wheels)) {
    if (const std::string each = join_path(wheels, inner + "lib");
        inner.ends_with('/') && explorer.is_directory(each)) {
      directories.push_back(each);
    }
  }
  return directories;
}

}  // namespace

std::vector<Copy> find_copies(Explorer& explorer, const std::string& name, const Route& route) {
  std::vector<Copy> copies;
  const std::string stem = tables::library_stem(name);
  for (const std::string& directory : directories_to_search(explorer, name, route)) {
    for (const std::string& file : explorer.listing(directory, stem)) {
      const std::string path = join_path(directory, file);
      if (tables::library_stem(file) != stem || !explorer.is_file(path)) {
        continue;
      }
      const Library& library = explorer.library(path);
      Copy copy{file, library.real_path, normal_path(directory),
                explorer.release(library.real_path), library.damage};
      if (library.elf && library.elf->machine != explorer.world().loader.machine) {
        copy.damage = "it is built for " + machine_name(library.elf->machine);
      }
      copy.wheel_directories = sibling_wheels(explorer, copy.directory);
      // One file has several names. The one that was asked for stands for it, or else its SONAME.
      Copy* same = find_where(copies, [&](const Copy& each) { return each.path == copy.path; });
      if (same == nullptr) {
        copies.push_back(std::move(copy));
      } else if (same->name != name &&
                 (file == name || (library.elf && file == library.elf->soname))) {
        *same = std::move(copy);
      }
    }
  }
  return copies;
}

void add_tool_copies(Explorer& explorer, ToolUse& use) {
  const World& world = explorer.world();
  std::vector<std::string> directories = use.directories;
  directories.push_back(world.python.prefix + "/bin");
  for (const SearchEntry& entry : world.python.search_path) {
    for (const char* inner :
         {"nvidia/cuda_nvcc/bin", "nvidia/cu13/bin", "triton/backends/nvidia/bin"}) {
      directories.push_back(join_path(entry.path, inner));
    }
  }
  for (const Toolkit& toolkit : world.toolkits) {
    directories.push_back(toolkit.path + "/bin");
  }
  std::vector<std::string> seen;
  for (const std::string& directory : directories) {
    const std::string path = join_path(directory, use.name);
    if (!explorer.is_file(path) || has(seen, explorer.library(path).real_path)) {
      continue;
    }
    seen.push_back(explorer.library(path).real_path);
    const auto is_this = [&](const ToolCopy& copy) { return copy.path == path; };
    if (!(use.chosen && is_this(*use.chosen)) && std::ranges::none_of(use.others, is_this)) {
      use.others.push_back({path, "", explorer.tool(path)});
    }
  }
}

void add_copies(Explorer& explorer, Outcome& outcome) {
  for (ToolUse& use : outcome.tools) {
    const Driver* driver = outcome.driver_answer();
    // Only a fix needs these, and a snapshot may lack them.
    const bool is_too_new = explorer.is_live() && use.chosen && use.chosen->tool.version &&
                            driver != nullptr && driver->cuda &&
                            use.chosen->tool.version->first(1) > *driver->cuda;
    if (!use.chosen || is_too_new || use.chosen->tool.version < use.lowest_good(outcome.gpus())) {
      add_tool_copies(explorer, use);
    }
  }
  for (Need& need : outcome.needs) {
    const Lookup* lookup = need.failure ? &need.failure->lookup : &need.got->lookup;
    // Only a fix needs the copies of such a file, and a snapshot of release 0.1.0 lacks them.
    const bool lacks_copies =
        !explorer.is_live() && need.failure && need.failure->is_traced_by_name;
    if (need.met() || lookup->name.empty() || lacks_copies) {
      continue;
    }
    const std::string& name = need.failure ? lookup->name : need.name;
    need.copies = find_copies(explorer, name, lookup->route);
    for (Copy& copy : need.copies) {
      if (need.range && copy.name == name && copy.damage.empty()) {
        copy.release = explorer.exact_release(copy.path);
      }
    }
  }
  if (outcome.driver && outcome.driver->load && outcome.gpus().empty()) {
    outcome.driver->copies =
        find_copies(explorer, "libcuda.so.1", outcome.driver->load->lookup.route);
  }
  if (outcome.driver && outcome.driver->failure) {
    const Lookup& lookup = outcome.driver->failure->lookup;
    outcome.driver->copies = find_copies(explorer, lookup.name, lookup.route);
  }
}

}  // namespace gpuwhy::replay
