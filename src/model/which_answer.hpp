#pragma once

#include "model/outcome.hpp"

namespace gpuwhy {

struct WhichCopy {
  std::string path;
  std::optional<Version> version;
  std::string about;   // Its version and owner, in words.
  std::string reason;  // Why it wins or loses.
};

// One search for one name.
struct WhichSearch {
  std::string name;
  std::string scenario;
  std::string only_if;
  std::vector<std::string> users;  // Frameworks or other modules.
  std::optional<WhichCopy> winner;
  std::optional<Load> load;  // For a library that is found.
  std::vector<std::string> searched;
  std::vector<WhichCopy> losers;
};

struct WhichAnswer {
  std::string name;
  std::vector<WhichSearch> searches;
};

}  // namespace gpuwhy
