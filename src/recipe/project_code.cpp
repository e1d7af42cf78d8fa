#include "recipe/project_code.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/import_result.hpp"
#include "packages/registry.hpp"
#include "packages/standard_modules.hpp"
#include "recipe/names.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

using python::Statement;

class UseFinder {
 public:
  UseFinder(const ProjectFiles& files, const Recipe& recipe) : files_(files) {
    for (const LocalProject& each : recipe.manifest.projects) {
      installed_.push_back(module_directory(files, each.directory));
    }
    for (const Wanted& each : recipe.requirements) {
      declared_.insert(each.requirement.name);
    }
    for (const std::string& path : files.paths) {
      if (path.ends_with(".py")) {
        const std::string module =
            base_name(path) == "__init__.py" ? parent_of(path) : path.substr(0, path.size() - 3);
        anywhere_.emplace(base_name(module), parent_of(module));
        anywhere_.emplace(base_name(parent_of(path)), parent_of(parent_of(path)));
      }
    }
  }

  void walk_script(const std::string& script, bool is_entry) {
    is_entry_ = is_entry;
    seen_.clear();
    settings_.clear();
    search_ = concatenated({parent_of(script)}, installed_);
    walk(script, true, true);
    while (!later_.empty()) {
      for (const std::string& path : std::exchange(later_, {})) {
        walk(path, false, false);
      }
    }
  }

  ProjectUses found() && {
    std::erase_if(uses_, [&](const Use& each) {
      return std::ranges::any_of(assigned_, [&](const std::string& name) {
        return each.import.is_attribute && (each.import.module + ".").starts_with(name + ".");
      });
    });
    // An attribute may be a submodule that another file imports.
    std::ranges::stable_sort(uses_, {}, [](const Use& each) { return each.import.is_attribute; });
    return {std::move(uses_), imported_as_};
  }

 private:
  const python::Code& code_of(const std::string& path) {
    constexpr int kPython = 10;
    const auto [entry, is_new] = code_.try_emplace(path);
    if (is_new) {
      entry->second =
          python::scan(files_.open(path).value_or(""),
                       {.file = "/" + path, .minor = kPython, .lists_attributes = true});
    }
    return entry->second;
  }

  [[nodiscard]] bool holds(const std::string& directory, const std::string& module) const {
    const std::string path = normal_directory(join_path(directory, replaced(module, ".", "/")));
    return files_.paths.contains(path + ".py") || files_.paths.contains(path + "/__init__.py");
  }

  // The directory that its top-level package is in. Absent for a third-party module.
  [[nodiscard]] std::optional<std::string> home_of(const std::string& module) const {
    const std::string top(before(module, "."));
    for (const std::string& directory : concatenated(search_, {"."})) {
      if (holds(directory, top) || holds(directory, module)) {
        return directory;
      }
    }
    // Through an edit of sys.path or PYTHONPATH that only running it would show.
    const auto [first, end] = anywhere_.equal_range(top);
    const bool is_known = declared_.contains(distribution_of(module)) || is_well_known(top);
    const auto best =
        std::find_if(first, end, [&](const auto& each) { return holds(each.second, module); });
    if (best != end && (!is_known || module != top)) {
      return declared_.contains(distribution_of(module)) ? std::nullopt
                                                         : std::optional(best->second);
    }
    return first != end && !is_known && files_.has_directory(top) ? std::optional(".")
                                                                  : std::nullopt;
  }

  static bool is_well_known(const std::string& top) {
    return look_up("distributions", top) || registry::of_module(top) != nullptr ||
           has(words_of("well_known"), top);
  }

  void enter(const std::string& home, const Statement& import, const std::string& module,
             bool is_certain) {
    std::vector<std::string> paths;
    std::string path = home;
    for (const std::string& part : words(module, ".")) {
      paths.push_back(path = join_path(path, part));
    }
    for (const std::string& name : import.names) {
      paths.push_back(join_path(path, name));
    }
    for (const std::string& each : module.empty() ? concatenated({home}, paths) : paths) {
      const std::string package = normal_directory(each + "/__init__.py");
      const std::string file =
          files_.paths.contains(package) ? package : normal_directory(each + ".py");
      if (is_certain) {
        walk(file, true, false);
      } else {
        later_.push_back(file);
      }
    }
  }

  void add(RealImport import, bool is_certain) {
    const Use::Weight weight = !is_entry_
                                   ? Use::Weight::other_script
                                   : (is_certain ? Use::Weight::certain : Use::Weight::possible);
    const auto [entry, is_new] = index_.try_emplace(statement_of(import), uses_.size());
    import.settings = settings_;
    if (is_new) {
      uses_.push_back({import, weight, is_certain});
    }
    Use& use = uses_[entry->second];
    if (weight > use.weight) {
      use.import.location = import.location;
    }
    use.weight = std::max(use.weight, weight);
    use.is_unconditional = use.is_unconditional || is_certain;
    if (placed_.emplace(entry->second, import.location.file, import.location.line).second) {
      use.places.push_back(import.location);
    }
  }

  void follow_import(const std::string& path, const Statement& import, bool is_certain) {
    const size_t dots = std::min(import.name.find_first_not_of('.'), import.name.size());
    if (dots > 0) {
      std::string home = path;
      for (size_t level = 0; level < dots; ++level) {
        home = parent_of(home);
      }
      enter(home, import, import.name.substr(dots), is_certain);
    } else if (is_standard(import.name)) {
      return;
    } else if (const auto home = home_of(import.name)) {
      enter(*home, import, import.name, is_certain);
    } else if (is_project_itself(import)) {
      imported_as_ = before(import.name, ".");
      enter(".", import, std::string(after(import.name, ".")), is_certain);
    } else if (!import.follows_test || is_certain) {
      add({import.name, import.names, {path, import.line}}, is_certain);
    }
  }

  // Its author keeps the clone's parent on PYTHONPATH, so that the top directory is the package.
  [[nodiscard]] bool is_project_itself(const Statement& import) const {
    const std::string top(before(import.name, "."));
    std::string rest(after(import.name, "."));
    rest = rest.empty() && !import.names.empty() ? import.names.front() : rest;
    const bool has_its_name =
        (normal_package_name(files_.name) + "-").starts_with(normal_package_name(top) + "-");
    return !rest.empty() && !declared_.contains(distribution_of(top)) && !is_well_known(top) &&
           (holds(".", rest) || files_.has_directory(replaced(rest, ".", "/"))) &&
           (has_its_name || top == imported_as_ || contains(rest, "."));
  }

  static bool is_standard(const std::string& module) {
    return module.empty() || module.starts_with('_') || module.starts_with('.') ||
           is_standard_module(before(module, "."));
  }

  void note_setting(const std::string& path, const Statement& statement) {
    if (!statement.value || statement.value->size() != 1 || statement.value->front().is_variable) {
      return;
    }
    const std::string& text = statement.value->front().text;
    if (statement.kind == Statement::Kind::prepend_path ||
        statement.kind == Statement::Kind::append_path) {
      add_once(search_, normal_directory("./" + text));
      add_once(search_, normal_directory(parent_of(path) + "/" + text));
    } else if (statement.kind == Statement::Kind::set_variable &&
               !statement.name.starts_with("LD_") && !statement.name.starts_with("PYTHON") &&
               statement.name != "PATH") {
      settings_.push_back({statement.name, text});
    }
  }

  void walk(const std::string& path, bool is_certain, bool is_main) {
    constexpr size_t kMostFiles = 1500;
    if (!files_.paths.contains(path) || seen_.size() > kMostFiles || !seen_.insert(path).second) {
      return;
    }
    const python::Code& code = code_of(path);
    const auto is_guarded = [&](const Statement& each) {
      return each.tried_in != 0 || each.handles != 0 || (each.main_only && !is_main);
    };
    for (const Statement& each : code.statements) {
      const bool always = is_certain && each.reach == python::Reach::always;
      if (each.kind == Statement::Kind::import && !is_guarded(each)) {
        follow_import(path, each, always);
      } else if (always && !is_guarded(each)) {
        note_setting(path, each);
      }
    }
    for (const Statement& each : code.attributes) {
      if (each.kind == Statement::Kind::set_variable) {
        assigned_.insert(each.name);
      } else if (!is_guarded(each) && !is_standard(each.name) && is_third_party(each.name)) {
        add({.module = each.name, .location = {path, each.line}, .is_attribute = true},
            is_certain && each.reach == python::Reach::always);
      }
    }
  }

  // By its import, which names a module and so tells more than the attribute does.
  [[nodiscard]] bool is_third_party(const std::string& attribute) const {
    return std::ranges::any_of(uses_, [&](const Use& each) {
      return !each.import.is_attribute && before(each.import.module, ".") == before(attribute, ".");
    });
  }

  const ProjectFiles& files_;
  std::vector<std::string> installed_;
  std::set<std::string> declared_;
  std::multimap<std::string, std::string>
      anywhere_;  // Each module's name, and a directory with it.
  Table<python::Code> code_;
  bool is_entry_ = true;
  std::string imported_as_;
  std::vector<std::string> search_;
  std::set<std::string> seen_;
  std::vector<std::string> later_;
  std::vector<RealImport::Setting> settings_;
  std::set<std::string> assigned_;
  std::vector<Use> uses_;
  Table<size_t> index_;
  std::set<std::tuple<size_t, std::string, int64_t>> placed_;  // Each use, with a file and a line.
};

}  // namespace

std::string module_directory(const ProjectFiles& files, const std::string& project) {
  for (const char* below : {"src", "python"}) {
    const std::string directory = normal_directory(join_path(project, below));
    const bool holds_packages = std::ranges::any_of(files.paths, [&](const std::string& each) {
      return base_name(each) == "__init__.py" && parent_of(parent_of(each)) == directory;
    });
    if (holds_packages && !files.paths.contains(directory + "/__init__.py")) {
      return directory;
    }
  }
  return project;
}

ProjectUses uses_of(const ProjectFiles& files, const Recipe& recipe,
                    const std::vector<std::string>& scripts) {
  UseFinder finder(files, recipe);
  for (const std::string& script : scripts) {
    finder.walk_script(script, script == scripts.front());
  }
  return std::move(finder).found();
}

}  // namespace gpuwhy::recipe
