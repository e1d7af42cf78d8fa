#include "replay/preloads.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "replay/copies.hpp"
#include "replay/distributions.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {

void Preloads::note_load(const std::string& package, const std::string& file,
                         const std::string& function) {
  (python::is_library_finder(function) ? call_a_finder_ : load_their_own_).insert(package);
  loaders_.emplace(file, package);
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

// A loader serves its own directory. It also imports the packages that hold what its library links,
// and has each load its own in the same way.
std::string Preloads::beside_a_loader(const std::string& name) {
  Explorer& explorer = process_.explorer();
  std::vector<std::string> files;
  for (const auto& [file, package] : loaders_) {
    if (contains(file, "-packages/")) {
      files.push_back(file);
    }
  }
  for (size_t index = 0; index < files.size(); ++index) {
    const std::string directory = parent_of(files[index]);
    for (const char* inner : {"lib64", "lib", "libs", ""}) {
      if (std::string path = join_path(join_path(directory, inner), name); explorer.is_file(path)) {
        return path;
      }
    }
    for (const python::Statement& statement : explorer.module(files[index]).statements) {
      const Module* module = statement.kind == python::Statement::Kind::import
                                 ? process_.modules().find(statement.name)
                                 : nullptr;
      const bool is_lone_library = module != nullptr && module->kind == Module::Kind::source &&
                                   explorer.is_directory(parent_of(module->file) + "/lib64");
      if (is_lone_library) {
        add_once(files, module->file);
      }
    }
  }
  return "";
}

bool Preloads::loader_imports_wheels(const std::string& package) {
  const auto is_of_wheels = [](const python::Statement& each) {
    return each.kind == python::Statement::Kind::import && before(each.name, ".") == "nvidia";
  };
  return std::ranges::any_of(loaders_, [&](const auto& loader) {
    return loader.second == package && contains(loader.first, "-packages/") &&
           std::ranges::any_of(process_.explorer().module(loader.first).statements, is_of_wheels);
  });
}

// Its makers would not require NVIDIA's wheels if their package could not find them.
bool Preloads::requires_wheels(const std::string& requester) {
  const auto is_nvidias = [](const std::string& requirement) {
    const std::string name = requirement_name(requirement);
    return name == "cuda-toolkit" ||
           std::ranges::any_of(tables::families(), [&](const tables::Family& each) {
             return each.is_own_package(name);
           });
  };
  return std::ranges::any_of(requirements_behind(process_.explorer(), requester), is_nvidias);
}

std::string Preloads::among_nvidias(const std::string& package, const LoadFailure& failure) {
  static const auto directories = embedded::pairs("data/python.toml", "finder_directories");
  const std::string& name = failure.lookup.name;
  const bool is_sought = has_finder(package);
  const bool is_preloaded =
      loads_its_own(package) &&
      (loader_imports_wheels(package) || requires_wheels(failure.lookup.requested_by));
  if (!is_sought && !is_preloaded) {
    return "";
  }
  for (const Copy& copy : find_copies(process_.explorer(), name, {})) {
    if (copy.name == name && !copy.wheel_directories.empty()) {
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
