// Where installers put things in an environment, and which files their records name. Paths are
// relative to the environment, as in a Tree.
#pragma once

#include "apply/file_tree.hpp"
#include "formats/packaging/installed_files.hpp"

namespace gpuwhy::apply {

class Layout {
 public:
  Layout(const std::string& prefix, Links links);

  // The name under which the tree has a directory that links may lead to. Absent if it lies
  // outside.
  [[nodiscard]] std::optional<std::string> resolve(const std::string& directory) const;

  // The entry of site-packages that is or holds `path`, or "". Another environment that lies
  // inside this one does not count.
  [[nodiscard]] std::string top_level_of(const std::string& path) const;
  [[nodiscard]] bool leads_to_packages(const std::string& directory) const;
  // In site-packages, bin, lib, share and the like.
  [[nodiscard]] bool is_for_packages(const std::string& path) const;
  [[nodiscard]] bool is_in_condas_lib(const std::string& path) const;

  // The .dist-info or .egg-info that is or holds `path`, or conda's record itself, or "".
  [[nodiscard]] std::string metadata_of(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> installed_metadata() const;
  [[nodiscard]] bool is_record(const std::string& path) const;
  // What the record at `path` names, read from `file`. Links on the way are not resolved.
  [[nodiscard]] std::vector<InstalledFile> files_in(const std::string& path,
                                                    const std::string& file) const;

 private:
  std::string prefix_;
  Links links_;
  bool is_conda_;
  // Each under both its names, the resolved and the usual one, with the usual one as its value.
  std::map<std::string, std::string> sites_;
  std::vector<std::string> package_directories_;
  mutable std::map<std::string, std::optional<std::string>> resolved_;
};

inline bool is_bytecode(const std::string& path) {
  return path.ends_with(".pyc") && path.find("__pycache__/") != std::string::npos;
}

}  // namespace gpuwhy::apply
