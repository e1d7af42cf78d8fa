// The state of the files under a directory, enough to tell later which of them have changed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::apply {

// The journal's directory in an environment, and the start of its name in a linked directory.
inline constexpr std::string_view kJournalHome = ".gpuwhy";
inline constexpr std::string_view kLinkedStore = ".gpuwhy-kept-";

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
  // It may be the user's. A new one is moved aside rather than deleted, and an old one displaces
  // nothing.
  bool in_doubt = false;
  int64_t appeared = 0;  // The ctime, which no installer can set back. It is not saved.

  [[nodiscard]] bool is_directory() const { return kind == Kind::directory; }
  // A copy that has kept its time looks like the original.
  [[nodiscard]] bool looks_like(const TreeEntry& other) const;
  [[nodiscard]] bool is_same(const TreeEntry& other) const;
};
// By relative path, so a directory precedes its files.
using Tree = std::map<std::string, TreeEntry>;
// The links that count as directories of the tree, each with its real path.
using Links = std::map<std::string, std::string>;

bool is_at_or_inside(std::string_view path, std::string_view directory);

// Absent where there is nothing, or only a device or the like.
std::optional<TreeEntry> entry_at(const std::string& path);

// These throw filesystem_error.

// `parts` are relative to `root`, and "." is all of it but what `is_left_out`.
Tree scan_tree(const std::string& root, const std::vector<std::string>& parts, const Links& links);
bool is_left_out(std::string_view relative);

uint64_t checksum_of(const std::string& path);

// With its mode and time.
void copy_entry(const std::string& from, const std::string& to);
// Never replaces what is at `to`, and works across file systems.
void move_entry(const std::string& from, const std::string& to);
// The same, but `to` is then no hard link to any other file.
void move_by_copy(const std::string& from, const std::string& to);

}  // namespace gpuwhy::apply
