#include "inventory/lazy_index.hpp"

#include "system/files.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

std::string source_of(const std::string& path) {
  return system::read_at_most(path, limits::kPythonSource).value_or("");
}

// Empty unless `module` is relative and has a source file.
std::string file_of_relative_module(const std::string& importer, const std::string& module) {
  const size_t dots = std::min(module.find_first_not_of('.'), module.size());
  if (dots == 0) {
    return "";
  }
  std::string stem = importer;
  for (size_t level = 0; level < dots; ++level) {
    stem = parent_of(stem);
  }
  stem = join_path(stem, replaced(module.substr(dots), ".", "/"));
  if (system::is_file(stem + "/__init__.py")) {
    return system::real_path(stem) + "/__init__.py";
  }
  return system::is_file(stem + ".py") ? stem + ".py" : "";
}

}  // namespace

const LazyIndex::Exports& LazyIndex::exports_of(const std::string& path, bool is_starred) {
  const auto [entry, is_new] = exports_.try_emplace({path, is_starred});
  Exports& exports = entry->second;
  if (!is_new) {
    return exports;
  }
  const std::string source = source_of(path);
  exports.all = python::block_literals(source, "__all__");
  // A star may lead to thousands of large files, of which only __all__ is needed.
  if (!is_starred || base_name(path) == "__init__.py") {
    exports.lazy = contains(source, "attach_stub(")
                       ? python::read_lazy_names(source_of(path + "i"), true)
                       : python::read_lazy_names(source, false);
  }
  for (const std::string& module : exports.lazy.starred) {
    exports.starred_files.push_back(file_of_relative_module(path, module));
  }
  return exports;
}

bool LazyIndex::offers(const std::string& path, const std::string& name,
                       std::set<std::string>& visited) {
  const Exports& exports = exports_of(path, true);
  const auto named = exports.lazy.origins.find(name);
  return visited.insert(path).second &&
         (has(exports.all, name) ||
          (named != exports.lazy.origins.end() && !named->second.empty()) ||
          std::ranges::any_of(exports.starred_files, [&](const std::string& file) {
            return offers(file, name, visited);
          }));
}

std::vector<std::string> LazyIndex::origin(const std::string& path, const std::string& name) {
  const Exports& exports = exports_of(path, false);
  if (const auto named = exports.lazy.origins.find(name); named != exports.lazy.origins.end()) {
    return named->second;
  }
  std::set<std::string> visited{path};
  for (size_t index = 0; index < exports.starred_files.size(); ++index) {
    if (offers(exports.starred_files[index], name, visited)) {
      return {exports.lazy.starred[index], name};
    }
  }
  return {};
}

}  // namespace gpuwhy::inventory
