#include "apply/file_tree.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Kind = TreeEntry::Kind;

void add_entries(const std::string& root, const std::string& relative, const Links& links,
                 Tree& tree) {
  const std::string path = join_path(root, relative);
  if (relative != "." && !links.contains(relative)) {
    const auto entry = is_left_out(relative) ? std::nullopt : entry_at(path);
    if (!entry || !(tree[relative] = *entry).is_directory()) {
      return;
    }
  }
  // The user may delete a directory at any moment.
  std::error_code error;
  for (const auto& inner :
       fs::directory_iterator(path, fs::directory_options::skip_permission_denied, error)) {
    const std::string name = inner.path().filename();
    add_entries(root, relative == "." ? name : relative + "/" + name, links, tree);
  }
  if (error && system::is_directory(path)) {
    throw fs::filesystem_error("", path, error);
  }
}

// False where `to` is on another file system.
bool rename_without_replacing(const std::string& from, const std::string& to) {
  // NFS lacks the flag, and the callers have just seen that the place is free.
  if (syscall(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0 ||
      ((errno == EINVAL || errno == ENOSYS) && std::rename(from.c_str(), to.c_str()) == 0)) {
    return true;
  }
  if (errno != EXDEV) {
    throw fs::filesystem_error("", to, std::error_code(errno, std::generic_category()));
  }
  return false;
}

}  // namespace

bool TreeEntry::looks_like(const TreeEntry& other) const {
  return kind == other.kind && target == other.target &&
         (kind != Kind::file || (size == other.size && modified == other.modified));
}

bool TreeEntry::is_same(const TreeEntry& other) const {
  return looks_like(other) && mode == other.mode && (kind != Kind::file || inode == other.inode);
}

bool is_at_or_inside(std::string_view path, std::string_view directory) {
  return path == directory || is_inside(path, directory);
}

std::optional<TreeEntry> entry_at(const std::string& path) {
  constexpr int64_t kNanoseconds = 1'000'000'000;
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    return std::nullopt;
  }
  TreeEntry entry{Kind::file, status.st_mode & ALLPERMS, static_cast<uint64_t>(status.st_size),
                  status.st_mtim.tv_sec * kNanoseconds + status.st_mtim.tv_nsec, status.st_ino};
  entry.appeared = status.st_ctim.tv_sec * kNanoseconds + status.st_ctim.tv_nsec;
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

Tree scan_tree(const std::string& root, const std::vector<std::string>& parts, const Links& links) {
  Tree tree;
  for (const std::string& part : parts) {
    add_entries(root, part, links, tree);
  }
  return tree;
}

bool is_left_out(std::string_view relative) {
  // conda's base environment holds the others, and their cache.
  const std::string_view top = before(relative, "/");
  return top == kJournalHome || top == "envs" || top == "pkgs" ||
         base_name(relative).starts_with(kLinkedStore);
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

void copy_entry(const std::string& from, const std::string& to) {
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  if (!fs::is_symlink(to)) {
    fs::last_write_time(to, fs::last_write_time(from));
  }
}

void move_entry(const std::string& from, const std::string& to) {
  if (!rename_without_replacing(from, to)) {
    move_by_copy(from, to);
  }
}

void move_by_copy(const std::string& from, const std::string& to) {
  const std::string draft = to + system::kTemporarySuffix;
  fs::remove_all(draft);
  copy_entry(from, draft);
  rename_without_replacing(draft, to);
  fs::remove_all(from);
}

}  // namespace gpuwhy::apply
