#include "inventory/source_tree.hpp"

#include <deque>

#include "system/files.hpp"
#include "util/text.hpp"
#include "util/user_toml.hpp"

namespace gpuwhy::inventory {
namespace {

// The nearest first, and not all: a project may hold a dataset of millions.
std::vector<std::string> files_under(const std::string& top) {
  constexpr size_t kMostDirectories = 2000;
  std::vector<std::string> files;
  std::deque<std::string> waiting{top};
  for (size_t count = 0; count < kMostDirectories && !waiting.empty();
       ++count, waiting.pop_front()) {
    for (const std::string& name : system::list_directory(waiting.front())) {
      const std::string path = join_path(waiting.front(), name);
      if (!name.ends_with('/')) {
        files.push_back(path);
      } else if (!name.starts_with('.') && name != "site-packages/") {
        waiting.push_back(path);
      }
    }
  }
  return files;
}

bool is_build_file(const std::string& path) {
  return base_name(path) == "setup.py" || base_name(path) == "pyproject.toml";
}

}  // namespace

Result<SourceTree> read_source_tree(const std::string& directory) {
  const std::vector<std::string> files = files_under(directory);
  if (!system::is_file(directory + "/setup.py") &&
      !system::is_file(directory + "/pyproject.toml")) {
    const std::string* other = find_where(files, is_build_file);
    return failure(directory + " has nothing to build: no setup.py and no pyproject.toml" +
                   (other != nullptr ? ". " + parent_of(*other) + " has one" : ""));
  }
  SourceTree tree;
  const std::string script = system::read_file(directory + "/setup.py").value_or("");
  tree.has_cuda =
      contains(script, "CUDAExtension") || contains(script, "nvcc") ||
      std::ranges::any_of(files, [](const auto& each) { return each.ends_with(".cu"); });
  const auto settings =
      parse_user_toml(system::read_file(directory + "/pyproject.toml").value_or(""));
  if (!settings) {
    return failure(directory + "/pyproject.toml:" + std::to_string(settings.error().line) + ": " +
                   settings.error().what);
  }
  tree.build_requires = toml_nodes::texts(toml_nodes::Node(&*settings)["build-system"]["requires"]);
  return tree;
}

}  // namespace gpuwhy::inventory
