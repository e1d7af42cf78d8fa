// Reads a log, or a notebook's outputs, from a file or from standard input.
#pragma once

#include "formats/logs/filter.hpp"
#include "util/result.hpp"

namespace gpuwhy::logs {

struct LogFile {
  std::vector<Passage> passages;
  bool is_empty = true;
  bool is_cut_short = false;
};

// "-" is standard input.
Result<LogFile> read_log(const std::string& path, const std::vector<Anchor>& anchors);

}  // namespace gpuwhy::logs
