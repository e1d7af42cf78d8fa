// What `check` would say of an environment, before it is installed.
#pragma once

#include "model/explorer.hpp"
#include "model/finding.hpp"
#include "packages/resolver.hpp"

namespace gpuwhy::repair {

struct Target {
  catalogue::Platform platform;
  World machine;             // With the driver as an assumption, and no Python.
  Source* system = nullptr;  // Null unless the target is this very machine.
  std::vector<std::string> imports{};
  bool is_locked = false;
  std::vector<const catalogue::Build*> conda{};  // conda's builds, over which pip installs.
  bool conda_is_in_doubt = false;
};

struct Forecast {
  std::vector<const catalogue::Build*> releases;
  std::vector<size_t> clashing;  // Of the wanted.
  World world;
  std::vector<Outcome> outcomes;
  Diagnosis diagnosis;
};

// Each of `wanted` must be in the catalogue.
Forecast forecast(const Target& target, const std::vector<Wanted>& wanted);

}  // namespace gpuwhy::repair
