// data/faults.toml explains the fields.
#pragma once

#include <string>
#include <vector>

#include "util/version.hpp"

namespace gpuwhy::tables {

struct Releases {
  std::string name;
  VersionRange range;
};

struct Fault {
  std::string kind;
  Releases subject;
  Releases framework;
  Releases with;
  VersionRange gpus;
  bool several = false;
  bool warning = false;
  std::string effect;
  std::string install;
  std::string remedy;
  std::string symptom;
};

const std::vector<Fault>& faults();

}  // namespace gpuwhy::tables
