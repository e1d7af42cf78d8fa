// Finds where a lazy module gets a name from. See formats/python/lazy_names.hpp.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/python/lazy_names.hpp"

namespace gpuwhy::inventory {

class LazyIndex {
 public:
  // As in LazyNames::origins. Empty where the files do not tell.
  std::vector<std::string> origin(const std::string& path, const std::string& name);

 private:
  struct Exports {
    python::LazyNames lazy;
    std::vector<std::string> starred_files;  // One for each of lazy.starred, or "".
    std::vector<std::string> all;            // __all__
  };

  const Exports& exports_of(const std::string& path, bool is_starred);
  bool offers(const std::string& path, const std::string& name, std::set<std::string>& visited);

  std::map<std::pair<std::string, bool>, Exports> exports_;
};

}  // namespace gpuwhy::inventory
