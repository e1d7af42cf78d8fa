#include "replay/real_import_recorder.hpp"

#include "packages/registry.hpp"
#include "replay/import_walk.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {

bool RealImportRecorder::is_third_party(const std::string& name) const {
  using enum SearchEntry::Origin;
  const std::string top_level(before(name, "."));
  const Module* module = process_.modules().find(top_level);
  if (module == nullptr) {
    // After a computed edit of sys.path, it may well be one of the user's.
    return path_is_known_ && top_level != "__main__";
  }
  const auto& [directory, origin] = module->root;
  if (origin != pythonpath && origin != pth_file) {
    return origin == site || origin == user_site;
  }
  // A cluster's modules and `pip install --target` put installed packages there too.
  const registry::Entry* entry = registry::find(top_level);
  return contains(directory + "/", "-packages/") ||
         (entry != nullptr &&
          process_.world().package_in(directory, entry->pypi.core, entry->conda.core) != nullptr);
}

void RealImportRecorder::note_import(RealImport import) {
  if (is_third_party(import.module) && noted_.emplace(import.module, import.names).second) {
    import.settings = settings_;
    process_.outcome().real_imports.push_back(std::move(import));
  }
}

void RealImportRecorder::note_edit(const python::Statement& statement) {
  using enum python::Statement::Kind;
  const python::Statement::Kind kind = statement.kind;
  const std::optional<std::string> value = evaluate(process_, statement.value);
  if (kind == prepend_path || kind == append_path) {
    path_is_known_ = path_is_known_ && value;
  } else if (kind == unset_variable ||
             (value && (kind == set_variable || kind == default_variable))) {
    settings_.push_back(
        {statement.name, kind == unset_variable ? std::nullopt : value, kind == default_variable});
  }
}

}  // namespace gpuwhy::replay
