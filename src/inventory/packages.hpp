// The pip and conda packages of an environment, and the files that they own.
#pragma once

#include "model/world.hpp"

namespace gpuwhy::inventory {

// Names and versions come from file names. Only the metadata of GPU packages is opened.
std::vector<Package> list_packages(const Interpreter& python, std::vector<Unknown>& unknowns);

class OwnerIndex {
 public:
  explicit OwnerIndex(const std::vector<Package>& packages) : packages_(packages) {}

  std::vector<Owner> owners_of(const std::string& real_path, uint64_t size);

 private:
  const std::string& real_location(const Package& package);
  const std::string& record_of(const Package& package);

  const std::vector<Package>& packages_;
  std::map<std::string, std::string> real_locations_;
  std::map<std::string, std::string> records_;
};

}  // namespace gpuwhy::inventory
