// What a directory with a setup.py or a pyproject.toml will build, read without running it.
#pragma once

#include <string>
#include <vector>

#include "util/result.hpp"

namespace gpuwhy::inventory {

struct SourceTree {
  bool has_cuda = false;
  std::vector<std::string> build_requires;
};

// Fails for a directory with nothing to build, and names any below it that has something.
Result<SourceTree> read_source_tree(const std::string& directory);

}  // namespace gpuwhy::inventory
