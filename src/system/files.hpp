// File access. No read but `read_chunks` blocks on a FIFO or a device.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "system/descriptor.hpp"
#include "util/file_kind.hpp"
#include "util/file_view.hpp"
#include "util/result.hpp"

namespace gpuwhy::system {

FileKind file_kind(const std::string& path);
inline bool is_file(const std::string& path) { return file_kind(path) == FileKind::regular; }
inline bool is_directory(const std::string& path) { return file_kind(path) == FileKind::directory; }
bool is_program(const std::string& path);
bool is_readable(const std::string& path);
bool is_writable(const std::string& path);
uint64_t file_size(const std::string& path);

std::string real_path(const std::string& path);
std::optional<std::string> link_target(const std::string& path);
std::string working_directory();
// Normalised, without resolving links.
std::string absolute_path(const std::string& path);

// Unsorted names, with no stat call for each. Absent where the directory cannot be read.
std::optional<std::vector<std::string>> names_in(const std::string& path);
// Sorted names. Those of directories end in '/'; an unreadable directory is empty.
std::vector<std::string> list_directory(const std::string& path, std::string_view prefix = "");

struct OpenFile {
  Descriptor descriptor;
  struct stat status {};
};
Result<OpenFile> open_regular(const std::string& path);

// Both refuse a file that is too large.
Result<std::string> read_file(const std::string& path);
Result<std::string> read_at_most(const std::string& path, size_t limit);
Result<std::string> read_start(const std::string& path, size_t bytes);
Result<void> write_file(const std::string& path, std::string_view text);

inline constexpr const char* kTemporarySuffix = ".gpuwhy-draft";
// Writes a temporary file with the old file's mode, and renames it.
Result<void> write_atomically(const std::string& path, std::string_view text);
// The same for an existing, writable file. It follows symbolic links.
Result<void> replace_file(const std::string& path, std::string_view text);

// For a few bytes from many places, where a mapping would bring in a run of pages for each.
class RandomAccessFile {
 public:
  explicit RandomAccessFile(const std::string& path);

  [[nodiscard]] std::string read(uint64_t offset, size_t size) const;

 private:
  Descriptor descriptor_;
};

// Where `text` first stands. Reads in chunks, so that a large file never becomes resident.
std::optional<uint64_t> find_in_file(const std::string& path, std::string_view text,
                                     Extent within = {0, INT64_MAX});

// Reads to the end, and waits for a pipe. "-" is standard input. `take` returns false to stop
// early.
Result<void> read_chunks(const std::string& path,
                         const std::function<bool(std::string_view)>& take);

}  // namespace gpuwhy::system
