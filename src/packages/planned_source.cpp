#include "packages/planned_source.hpp"

#include <fmt/format.h>

#include "model/tables.hpp"
#include "packages/conda_solver.hpp"
#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

const std::string kPrefix = "/planned/environment";
const std::string kSite = join_path(kPrefix, kSitePackages);
constexpr int kMostLinks = 8;

// Whether the package's version is also the file's, as with NVIDIA's own packages.
bool tells_version(const Build& owner, const std::string& path) {
  const tables::Family* family = owner.build.empty() ? nullptr : tables::family_of(path);
  return owner.name.starts_with("nvidia-") || owner.name == "cuda-nvcc-tools" ||
         (family != nullptr && family->is_own_package(owner.name));
}

}  // namespace

PlannedSource::PlannedSource(World& world, const std::vector<const Build*>& releases,
                             Source* system, const std::vector<const Build*>& conda)
    : machine_(world.loader.machine), system_(system) {
  static const File kInterpreter{ElfSummary(), {}, {}, {}, {}};
  Interpreter& python = world.python;
  python.executable = kPrefix + "/bin/python";
  python.prefix = python.base_prefix = world.working_directory = kPrefix;
  python.kind = "venv";
  python.search_path = {{kSite, SearchEntry::Origin::site}};
  python.extension_suffixes = {".so"};
  files_[python.executable].file = &kInterpreter;
  if (!conda.empty()) {
    add_conda(world, conda, releases);
  }
  for (const Build* release : releases) {
    world.packages.push_back(
        {release->name, release->version.text, false, "", kSite, "", "pip", release->requirements});
    for (const auto& [path, file] : layout_of(*release)) {
      Entry& entry = files_[join_path(kSite, path)];
      entry.file = &file;
      entry.owners.push_back(release);
    }
  }
  // After the wheels, as in the inventory: the first of a name is the one that is imported.
  for (const Build* build : conda) {
    world.packages.push_back({build->name, build->version.text, true, build->build, kPrefix, "", "",
                              build->requirements});
  }
}

void PlannedSource::add_conda(World& world, const std::vector<const Build*>& builds,
                              const std::vector<const Build*>& wheels) {
  static const File kInterpreter = [] {
    File file;
    file.elf.emplace().rpath = "$ORIGIN/../lib";
    return file;
  }();
  files_[world.python.executable].file = &kInterpreter;
  world.python.kind = "conda";
  // Assume that the environment is activated.
  const std::string path = value_of(world.variables, "PATH");
  world.variables["PATH"] = kPrefix + "/bin" + (path.empty() ? "" : ":" + path);
  world.variables["CONDA_PREFIX"] = kPrefix;
  for (const Build* build : builds) {
    const Build* seen = as_pip_sees(*build);
    if (seen != nullptr && build_named(wheels, seen->name) != nullptr) {
      continue;
    }
    for (const auto& [name, file] : layout_of(*build)) {
      files_[join_path(kPrefix, name)] = {&file, {build}};
      if (!file.link.empty() && !contains(base_name(name), ".")) {
        linked_directories_.push_back(join_path(kPrefix, name));
      }
      // cuDNN 9 first tries a sublibrary's fully versioned name, which a shared layout omits.
      if (name.starts_with("lib/libcudnn_") && name.ends_with(".so.9")) {
        File& link = links_.emplace_back();
        link.link = name;
        const std::string whole =
            fmt::format("{}.{}.{}", name, build->version.part(1), build->version.part(2));
        files_[join_path(kPrefix, whole)] = {&link, {build}};
      }
    }
  }
}

std::vector<std::string> PlannedSource::paths() const {
  std::vector<std::string> all;
  all.reserve(files_.size());
  for (const auto& [path, entry] : files_) {
    all.push_back(path);
  }
  return all;
}

std::string PlannedSource::real_path(const std::string& path) const {
  std::string real = contains(path, "/.") || contains(path, "//") || path.ends_with('/')
                         ? normal_path(path)
                         : path;
  for (int count = 0; count < kMostLinks; ++count) {
    const std::string* directory = find_where(
        linked_directories_, [&](const std::string& each) { return is_inside(real, each); });
    const auto found = files_.find(directory != nullptr ? *directory : real);
    if (found == files_.end() || found->second.file->link.empty()) {
      break;
    }
    real = join_path(kPrefix, found->second.file->link) + real.substr(found->first.size());
  }
  return real;
}

bool PlannedSource::is_systems(const std::string& path) const {
  return system_ != nullptr && !path.starts_with("/planned");
}

const PlannedSource::Entry* PlannedSource::find(const std::string& path) const {
  const auto found = files_.find(real_path(path));
  return found != files_.end() ? &found->second : nullptr;
}

FileKind PlannedSource::file(const std::string& path) {
  if (is_systems(path)) {
    return system_->file(path);
  }
  const std::string normal = real_path(path);
  const auto inside = files_.lower_bound(normal + "/");
  if (inside != files_.end() && inside->first.starts_with(normal + "/")) {
    return FileKind::directory;
  }
  return files_.contains(normal) ? FileKind::regular : FileKind::absent;
}

std::vector<std::string> PlannedSource::listing(const std::string& directory,
                                                const std::string& prefix) {
  if (is_systems(directory)) {
    return system_->listing(directory, prefix);
  }
  std::vector<std::string> names;
  const std::string inside = real_path(directory) + "/";
  const std::string start = inside + prefix;
  for (auto each = files_.lower_bound(start);
       each != files_.end() && each->first.starts_with(start); ++each) {
    const size_t slash = each->first.find('/', inside.size());
    add_once(names,
             each->first.substr(inside.size(),
                                slash == std::string::npos ? slash : slash + 1 - inside.size()));
  }
  return names;
}

std::map<std::string, std::string> PlannedSource::cached_libraries(const std::string& prefix) {
  return system_ != nullptr ? system_->cached_libraries(prefix)
                            : std::map<std::string, std::string>();
}

Library PlannedSource::library(const std::string& path) {
  if (is_systems(path)) {
    return system_->library(path);
  }
  const Entry* entry = find(path);
  const std::string real = real_path(path);
  Library library{real, real, entry != nullptr ? entry->file->elf : std::nullopt, ""};
  if (library.elf) {
    library.elf->machine = machine_;
  } else {
    library.damage = "it is no library";
  }
  return library;
}

Release PlannedSource::release(const std::string& path) {
  const Entry* entry = find(path);
  if (entry == nullptr || entry->owners.empty()) {
    return is_systems(path) ? system_->release(path) : Release();
  }
  const Build& writer = *entry->owners.back();
  Release found{entry->file->version, "catalogue", {}, ""};
  if (tells_version(writer, path)) {
    found.version = Version::parse(writer.version.text)->first(3);
  }
  for (const Build* owner : entry->owners) {
    found.owners.push_back(
        {owner->name, owner->version.text, !owner->build.empty(), owner == &writer});
  }
  return found;
}

Release PlannedSource::ask_release(const std::string& path) {
  return is_systems(path) ? system_->ask_release(path) : release(path);
}

GpuCode PlannedSource::gpu_code(const Library& library) {
  const Entry* entry = find(library.real_path);
  return entry != nullptr ? entry->file->code : GpuCode();
}

bool PlannedSource::mentions(const std::string& path, const std::string& text) {
  const Entry* entry = find(path);
  return is_systems(path) ? system_->mentions(path, text)
                          : entry != nullptr && has(entry->file->mentions, text);
}

std::vector<std::string> PlannedSource::literals(const std::string& path,
                                                 const std::string& opening) {
  const Entry* entry = find(path);
  if (entry == nullptr || !entry->file->literals.contains(opening)) {
    return {};
  }
  std::vector<std::string> found = entry->file->literals.at(opening);
  for (std::string& each : found) {
    each = entry->owners.back()->filled_in(each);
  }
  return found;
}

Tool PlannedSource::tool(const std::string& path) {
  return is_systems(path) ? system_->tool(path) : Tool{true, release(path).version, ""};
}

}  // namespace gpuwhy::catalogue
