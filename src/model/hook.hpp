// A launch repair that lives inside an environment. src/replay/start_up_hook.py carries it out.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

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
