// Many packages load what their extensions link before they import them, by paths that only running
// their code would tell. So where the loader lacks a library that such code has at hand, it is
// taken to have been loaded.
#pragma once

#include <set>

#include "replay/process.hpp"

namespace gpuwhy::replay {

class Preloads {
 public:
  explicit Preloads(Process& process) : process_(process) {}

  // This file of a top-level package hands `function` a name that is computed.
  void note_load(const std::string& package, const std::string& file, const std::string& function);
  void note_import(const std::string& importer, const std::string& package);

  [[nodiscard]] bool loads_its_own(const std::string& package) const {
    return load_their_own_.contains(package);
  }
  // Calls `open` again for as long as what it lacks can be supplied.
  Opened with_help(const std::string& package, const std::function<Opened()>& open);

 private:
  // Both give a path, or nothing.
  std::string beside_a_loader(const std::string& name);
  std::string among_nvidias(const std::string& package, const LoadFailure& failure);
  [[nodiscard]] bool has_finder(const std::string& package) const;
  bool loader_imports_wheels(const std::string& package);
  bool requires_wheels(const std::string& requester);

  Process& process_;
  std::set<std::string> load_their_own_;
  std::set<std::string> call_a_finder_;
  Table<std::string> loaders_;  // The files that hold the computed loads, with their packages.
  std::set<std::pair<std::string, std::string>> imports_;
  std::set<std::string> under_way_;
};

}  // namespace gpuwhy::replay
