// What a fix changes, in a form that can be replayed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

using VariableChanges = std::map<std::string, std::optional<std::string>>;  // Absent means unset.

struct PackageWishes {
  std::vector<std::string> install{};    // Requirements, as for pip.
  std::vector<std::string> conda{};      // Specs, for conda-forge.
  std::vector<std::string> remove{};     // Names of wheels, or of conda's frameworks.
  std::vector<std::string> reinstall{};  // Names of wheels or of conda's packages.
  std::string replace{};  // A package of which another release or build is to be sought.

  [[nodiscard]] bool empty() const {
    return install.empty() && conda.empty() && remove.empty() && reinstall.empty();
  }
};

// A launch repair that lives inside an environment. src/replay/start_up_hook.py carries it out.
struct Hook {
  struct Setting {
    std::string name;
    std::optional<std::string> when;  // It is changed only from this value, the one that failed.
    std::optional<std::string> value;
  };
  std::vector<std::string> preloads;  // What a library needs comes before it.
  std::vector<std::string> triggers;  // They are loaded just before the first of these modules.
  std::vector<Setting> settings;
  std::vector<std::string> tool_directories;  // Put first in PATH.
  std::vector<std::string> hidden;            // Taken out of sys.path.

  [[nodiscard]] bool empty() const {
    return preloads.empty() && settings.empty() && tool_directories.empty() && hidden.empty();
  }
};

}  // namespace gpuwhy
