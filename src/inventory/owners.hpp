// Which packages own a file, according to RECORD and conda-meta.
#pragma once

#include "model/world.hpp"

namespace gpuwhy::inventory {

class OwnerIndex {
 public:
  explicit OwnerIndex(const std::vector<Package>& packages) : packages_(packages) {}

  std::vector<Owner> owners_of(const std::string& real_path, uint64_t size);

 private:
  struct Candidate {
    const Package* package;
    std::string_view relative;  // The file's path, as its record would have it.
  };
  std::vector<Candidate> candidates_for(const std::string& real_path);
  const std::string& cached_record(const Package& package);
  // Empty where an earlier reading showed that it does not name this file.
  std::string record_if_it_may_name(const Candidate& candidate);

  const std::vector<Package>& packages_;
  std::map<std::string, std::string> real_locations_;
  // Both by the path of the package's metadata.
  std::map<std::string, std::string> records_;
  std::map<std::string, std::string> library_names_;
};

}  // namespace gpuwhy::inventory
