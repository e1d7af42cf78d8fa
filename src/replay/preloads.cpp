#include "replay/preloads.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "replay/copies.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {

void Preloads::note_load(const std::string& package, const std::string& file,
                         const std::string& function) {
  (python::is_library_finder(function) ? call_a_finder_ : load_their_own_).insert(package);
  loaders_.insert(file);
}

void Preloads::note_import(const std::string& importer, const std::string& package) {
  if (importer != package) {
    imports_.emplace(importer, package);
  }
}

bool Preloads::has_finder(const std::string& package) const {
  return std::ranges::any_of(call_a_finder_, [&](const std::string& each) {
    return each == package || imports_.contains({package, each});
  });
}

// A loader serves its own directory, and those of the packages that it imports to load theirs.
std::string Preloads::beside_a_loader(const std::string& name) {
  std::vector<std::string> directories;
  for (const std::string& file : loaders_) {
    if (!contains(file, "-packages/")) {
      continue;
    }
    add_once(directories, parent_of(file));
    for (const python::Statement& statement : process_.explorer().module(file).statements) {
      const bool is_import = statement.kind == python::Statement::Kind::import &&
                             statement.reach >= python::Reach::in_function;
      const Module* module = is_import ? process_.modules().find(statement.name) : nullptr;
      if (module != nullptr && !module->directories.empty()) {
        add_once(directories, module->directories.front());
      }
    }
  }
  for (const std::string& directory : directories) {
    for (const char* inner : {"/lib64/", "/lib/", "/libs/", "/"}) {
      if (std::string path = std::string(directory).append(inner).append(name);
          process_.explorer().is_file(path)) {
        return path;
      }
    }
  }
  return "";
}

// Its makers would not require a wheel that their package cannot find.
bool Preloads::requires_wheel_of(const std::string& requester, const Copy& copy) {
  const Owner* owner = process_.explorer().release(requester).owner();
  const Owner* supplier = copy.release.owner();
  const Package* wheel = find_where(process_.world().packages, [&](const Package& each) {
    return owner != nullptr && !each.conda && each.name == owner->name && !each.metadata.empty();
  });
  return wheel != nullptr && supplier != nullptr &&
         std::ranges::any_of(process_.explorer().plain_requirements(*wheel), [&](const auto& each) {
           return requirement_name(each) == supplier->name ||
                  requirement_name(each) == "cuda-toolkit";
         });
}

std::string Preloads::among_nvidias(const std::string& package, const LoadFailure& failure) {
  static const auto directories = embedded::pairs("data/python.toml", "finder_directories");
  const std::string& name = failure.lookup.name;
  const bool is_sought = has_finder(package);
  if (!is_sought && !loads_its_own(package)) {
    return "";
  }
  for (const Copy& copy : find_copies(process_.explorer(), name, {})) {
    if (copy.name == name && !copy.wheel_directories.empty() &&
        (is_sought || requires_wheel_of(failure.lookup.requested_by, copy))) {
      return join_path(copy.directory, name);
    }
  }
  for (const auto& [variable, inner] : directories) {
    std::string path = join_path(join_path(process_.variable(variable), inner), name);
    if (is_sought && !process_.variable(variable).empty() && process_.explorer().is_file(path)) {
      return path;
    }
  }
  return "";
}

Opened Preloads::with_help(const std::string& package, const std::function<Opened()>& open) {
  Opened opened = open();
  for (std::string last; !opened && opened.error().kind == LoadFailure::Kind::not_found &&
                         process_.world().knows_whole_programs;) {
    const std::string name = opened.error().lookup.name;
    const tables::Family* family = tables::family_of(name);
    std::string path = beside_a_loader(name);
    if (path.empty() && family != nullptr && !family->belongs_to_driver()) {
      path = among_nvidias(package, opened.error());
    }
    if (path.empty() || std::exchange(last, path) == path || !under_way_.insert(path).second) {
      break;
    }
    Opened helper = with_help(package, [&] { return process_.open_with_ctypes(path); });
    under_way_.erase(path);
    if (!helper) {
      return helper;
    }
    if (family == nullptr) {
      process_.note_kernels(*helper);
    }
    opened = open();
  }
  return opened;
}

}  // namespace gpuwhy::replay
