#include "inventory/lazy_index.hpp"

#include "system/files.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

std::string source_of(const std::string& path) {
  return system::read_at_most(path, limits::kPythonSource).value_or("");
}

std::string squashed(std::string_view name) {
  std::string text = lowered(name);
  std::erase_if(text, [](char each) { return each == '_' || each == '.'; });
  return text;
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
    return normal_path(stem) + "/__init__.py";
  }
  return system::is_file(stem + ".py") ? stem + ".py" : "";
}

}  // namespace

LazyIndex::Exports& LazyIndex::exports_of(const std::string& path, bool is_starred) {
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
  exports.starred_files.resize(exports.lazy.starred.size());
  for (const std::string& module : exports.lazy.starred) {
    exports.starred_stems.push_back(squashed(module));
  }
  return exports;
}

// A star may lead to thousands of files, so those come first whose name starts the one sought, as
// "qwen2_vl" does "Qwen2VLProcessor".
const std::string* LazyIndex::star_for(const std::string& path, Exports& exports,
                                       const std::string& name, std::set<std::string>& visited) {
  const std::string stem = squashed(name);
  for (const bool is_alike : {true, false}) {
    for (size_t index = 0; index < exports.starred_files.size(); ++index) {
      const std::string& module = exports.starred_stems[index];
      if (stem.starts_with(module) != is_alike) {
        continue;
      }
      std::optional<std::string>& file = exports.starred_files[index];
      file = file ? file : file_of_relative_module(path, exports.lazy.starred[index]);
      if (offers(*file, name, visited)) {
        return &exports.lazy.starred[index];
      }
    }
  }
  return nullptr;
}

bool LazyIndex::offers(const std::string& path, const std::string& name,
                       std::set<std::string>& visited) {
  Exports& exports = exports_of(path, true);
  const auto named = exports.lazy.origins.find(name);
  return has(exports.all, name) ||
         (named != exports.lazy.origins.end() && !named->second.empty()) ||
         (!exports.starred_files.empty() && visited.insert(path).second &&
          star_for(path, exports, name, visited) != nullptr);
}

std::vector<std::string> LazyIndex::origin(const std::string& path, const std::string& name) {
  Exports& exports = exports_of(path, false);
  if (const auto named = exports.lazy.origins.find(name); named != exports.lazy.origins.end()) {
    return named->second;
  }
  if (exports.starred_files.empty() || !file_of_relative_module(path, "." + name).empty()) {
    return {};
  }
  std::set<std::string> visited{path};
  const std::string* star = star_for(path, exports, name, visited);
  return star != nullptr ? std::vector{*star, name} : std::vector<std::string>();
}

}  // namespace gpuwhy::inventory
