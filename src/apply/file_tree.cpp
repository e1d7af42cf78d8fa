#include "apply/file_tree.hpp"

#include <filesystem>

#include <sys/stat.h>
#include <zlib.h>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Kind = TreeEntry::Kind;

void add_entries(const std::string& root, const std::string& relative, Tree& tree) {
  const std::string path = join_path(root, relative);
  const auto entry = entry_at(path);
  if (!entry) {
    return;
  }
  tree[relative] = *entry;
  if (entry->kind == Kind::directory) {
    for (const auto& inner :
         fs::directory_iterator(path, fs::directory_options::skip_permission_denied)) {
      add_entries(root, relative + "/" + inner.path().filename().string(), tree);
    }
  }
}

}  // namespace

bool TreeEntry::is_same(const TreeEntry& other) const {
  return kind == other.kind && mode == other.mode && target == other.target &&
         (kind != Kind::file ||
          (inode == other.inode && size == other.size && modified == other.modified));
}

std::optional<TreeEntry> entry_at(const std::string& path) {
  constexpr int64_t kNanoseconds = 1'000'000'000;
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    return std::nullopt;
  }
  TreeEntry entry{Kind::file, status.st_mode & ALLPERMS, static_cast<uint64_t>(status.st_size),
                  status.st_mtim.tv_sec * kNanoseconds + status.st_mtim.tv_nsec, status.st_ino};
  if (S_ISLNK(status.st_mode)) {
    entry.kind = Kind::link;
    entry.target = system::link_target(path).value_or("");
  } else if (S_ISDIR(status.st_mode)) {
    entry.kind = Kind::directory;
  } else if (!S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return entry;
}

Tree scan_tree(const std::string& root, const std::vector<std::string>& parts,
               const std::vector<std::string>& left_out) {
  Tree tree;
  for (const std::string& part : parts) {
    if (part != ".") {
      add_entries(root, part, tree);
      continue;
    }
    for (const auto& inner : fs::directory_iterator(root)) {
      if (const std::string name = inner.path().filename(); !has(left_out, name)) {
        add_entries(root, name, tree);
      }
    }
  }
  return tree;
}

uint64_t checksum_of(const std::string& path) {
  uLong sum = 0;
  const auto read = system::read_chunks(path, [&](std::string_view piece) {
    sum = crc32(sum, reinterpret_cast<const Bytef*>(piece.data()), static_cast<uInt>(piece.size()));
    return true;
  });
  if (!read) {
    throw fs::filesystem_error(read.error(), path, std::make_error_code(std::errc::io_error));
  }
  return sum;
}

}  // namespace gpuwhy::apply
