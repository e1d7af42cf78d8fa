// What kind of file a path is, with few stat calls.
//
// The loader tries every library's name in every directory of LD_LIBRARY_PATH, which on a cluster
// may be dozens, on a network disk where each miss is a round trip. So a directory that has missed
// often is listed once.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "util/file_kind.hpp"

namespace gpuwhy::inventory {

class FileLookup {
 public:
  FileKind kind_of(const std::string& path);

 private:
  struct Directory {
    int misses = 0;
    // In lower case, since some disks ignore it. Absent until listed, and where it cannot be.
    std::optional<std::unordered_set<std::string>> names;
  };
  std::unordered_map<std::string, Directory> directories_;
};

}  // namespace gpuwhy::inventory
