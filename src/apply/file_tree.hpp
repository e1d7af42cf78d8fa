// The state of the files under a directory, enough to tell later which of them have changed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy::apply {

struct TreeEntry {
  enum class Kind : char { file = 'f', directory = 'd', link = 'l' };
  Kind kind = Kind::file;
  uint32_t mode = 0;
  uint64_t size = 0;
  int64_t modified = 0;  // In nanoseconds.
  uint64_t inode = 0;
  // For an old file, the name of its backup in the journal. For a new one, its CRC-32.
  uint64_t mark = 0;
  std::string target{};

  [[nodiscard]] bool is_same(const TreeEntry& other) const;
};
// By relative path, so a directory precedes its files.
using Tree = std::map<std::string, TreeEntry>;

// Absent where there is nothing, or only a device or the like.
std::optional<TreeEntry> entry_at(const std::string& path);

// `parts` are relative to `root`, and "." is all of it but `left_out`. Throws filesystem_error.
Tree scan_tree(const std::string& root, const std::vector<std::string>& parts,
               const std::vector<std::string>& left_out);

// Throws filesystem_error.
uint64_t checksum_of(const std::string& path);

}  // namespace gpuwhy::apply
