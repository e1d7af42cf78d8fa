#pragma once

#include "model/outcome.hpp"

namespace gpuwhy {

struct Contender {
  std::string path;
  std::optional<Version> version;
  std::string about;   // Its version and owner, in words.
  std::string reason;  // Why it wins or loses.
};

// One search for one name.
struct Contest {
  std::string name;
  std::string scenario;
  std::string only_if;
  std::vector<std::string> users;  // Frameworks or other modules.
  std::optional<Contender> winner;
  std::optional<Load> load;  // For a library that is found.
  std::vector<std::string> searched;
  std::vector<Contender> losers;
};

struct WhichAnswer {
  std::string name;
  std::vector<Contest> contests;
};

}  // namespace gpuwhy
