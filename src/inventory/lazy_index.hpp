// Finds where a lazy module gets a name from. See formats/python/lazy_names.hpp.
#pragma once

#include <map>
#include <optional>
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
    // These two have an entry for each of lazy.starred. A file is sought when it is needed.
    std::vector<std::optional<std::string>> starred_files;
    std::vector<std::string> starred_stems;
    std::vector<std::string> all;  // __all__
  };

  Exports& exports_of(const std::string& path, bool is_starred);
  const std::string* star_for(const std::string& path, Exports& exports, const std::string& name,
                              std::set<std::string>& visited);
  bool offers(const std::string& path, const std::string& name, std::set<std::string>& visited);

  std::map<std::pair<std::string, bool>, Exports> exports_;
};

}  // namespace gpuwhy::inventory
