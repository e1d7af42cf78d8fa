#include "system/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <fstream>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy::system {
namespace {

// Files under /proc report a size of zero, so the size is only a first guess.
Result<std::string> read_up_to(const OpenFile& file, size_t limit) {
  constexpr size_t kPage = 4096;
  std::string text;
  size_t filled = 0;
  const auto size = static_cast<size_t>(file.status.st_size);
  while (filled < limit && (size == 0 || filled < size)) {
    text.resize(std::min(limit, size != 0 ? size : filled + kPage));
    const ssize_t count = read(file.descriptor.get(), text.data() + filled, text.size() - filled);
    if (count < 0) {
      return failure(std::strerror(errno));
    }
    if (count == 0) {
      break;
    }
    filled += static_cast<size_t>(count);
  }
  text.resize(filled);
  return text;
}

// False where the directory could not be read to its end.
template <typename Visit>
bool for_each_entry(const std::string& path, Visit visit) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) {
    return false;
  }
  for (errno = 0; const dirent* entry = readdir(directory); errno = 0) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      visit(*entry);
    }
  }
  const bool is_complete = errno == 0;
  closedir(directory);
  return is_complete;
}

}  // namespace

FileKind file_kind(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    return errno == EACCES ? FileKind::forbidden : FileKind::absent;
  }
  if (S_ISLNK(status.st_mode) && stat(path.c_str(), &status) != 0) {
    if (errno == EACCES) {
      return FileKind::forbidden;
    }
    return errno == ELOOP ? FileKind::link_loop : FileKind::dangling_link;
  }
  if (S_ISDIR(status.st_mode)) {
    return FileKind::directory;
  }
  return S_ISREG(status.st_mode) ? FileKind::regular : FileKind::special;
}

bool is_program(const std::string& path) {
  return is_file(path) && access(path.c_str(), X_OK) == 0;
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

bool is_writable(const std::string& path) { return access(path.c_str(), W_OK) == 0; }

uint64_t file_size(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? static_cast<uint64_t>(status.st_size) : 0;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : path;
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  const ssize_t length = readlink(path.c_str(), buffer.data(), buffer.size());
  if (length < 0) {
    return std::nullopt;
  }
  return std::string(buffer.data(), static_cast<size_t>(length));
}

std::string working_directory() {
  std::array<char, PATH_MAX> buffer{};
  return getcwd(buffer.data(), buffer.size()) != nullptr ? buffer.data() : "/";
}

std::string absolute_path(const std::string& path) {
  return normal_path(join_path(working_directory(), path));
}

std::optional<std::vector<std::string>> names_in(const std::string& path) {
  std::vector<std::string> names;
  const bool is_complete =
      for_each_entry(path, [&](const dirent& entry) { names.emplace_back(entry.d_name); });
  return is_complete ? std::optional(std::move(names)) : std::nullopt;
}

std::vector<std::string> list_directory(const std::string& path, std::string_view prefix) {
  std::vector<std::string> names;
  const std::string parent = path + "/";
  for_each_entry(path, [&](const dirent& entry) {
    if (const std::string name = entry.d_name; name.starts_with(prefix)) {
      const bool must_ask = entry.d_type == DT_LNK || entry.d_type == DT_UNKNOWN;
      const bool directory = must_ask ? is_directory(parent + name) : entry.d_type == DT_DIR;
      names.push_back(directory ? name + "/" : name);
    }
  });
  std::ranges::sort(names);
  return names;
}

Result<OpenFile> open_regular(const std::string& path) {
  OpenFile file{Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))};
  if (!file.descriptor.valid() || fstat(file.descriptor.get(), &file.status) != 0) {
    return failure(std::strerror(errno));
  }
  if (!S_ISREG(file.status.st_mode)) {
    return failure(S_ISDIR(file.status.st_mode) ? "it is a directory" : "it is not a regular file");
  }
  return file;
}

Result<std::string> read_file(const std::string& path) {
  return read_at_most(path, limits::kTextFile);
}

Result<std::string> read_at_most(const std::string& path, size_t limit) {
  return open_regular(path).and_then([&](const OpenFile& file) -> Result<std::string> {
    if (static_cast<size_t>(file.status.st_size) > limit) {
      return failure(limits::is_over(limit));
    }
    return read_up_to(file, limit);
  });
}

Result<std::string> read_start(const std::string& path, size_t bytes) {
  return open_regular(path).and_then([&](const OpenFile& file) { return read_up_to(file, bytes); });
}

Result<void> write_file(const std::string& path, std::string_view text) {
  std::ofstream stream(path, std::ios::binary);
  // NFS reports a full disk only when the file is closed.
  if (stream << text) {
    stream.close();
  }
  if (!stream) {
    return failure("cannot write " + path + ": " + std::strerror(errno));
  }
  return {};
}

Result<void> write_atomically(const std::string& path, std::string_view text) {
  // Always the same name, so that one left by a crash is replaced on the next try.
  const std::string temporary = path + kTemporarySuffix;
  unlink(temporary.c_str());
  const Descriptor file(
      ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (struct stat old{}; file.valid() && stat(path.c_str(), &old) == 0) {
    fchmod(file.get(), old.st_mode);
  }
  errno = file.valid() ? ENOSPC : errno;  // What a short write means.
  if (!file.valid() ||
      write(file.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size()) ||
      fsync(file.get()) != 0 || rename(temporary.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    unlink(temporary.c_str());
    return failure("cannot write " + path + ": " + cause);
  }
  return {};
}

Result<void> replace_file(const std::string& path, std::string_view text) {
  const std::string real = real_path(path);
  return access(real.c_str(), W_OK) == 0
             ? write_atomically(real, text)
             : failure("cannot write " + path + ": " + std::strerror(errno));
}

RandomAccessFile::RandomAccessFile(const std::string& path) {
  if (auto file = open_regular(path)) {
    descriptor_ = std::move(file->descriptor);
    posix_fadvise(descriptor_.get(), 0, 0, POSIX_FADV_RANDOM);
  }
}

std::string RandomAccessFile::read(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(descriptor_.get(), bytes.data(), size, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::optional<uint64_t> find_in_file(const std::string& path, std::string_view text,
                                     Extent within) {
  const auto file = open_regular(path);
  if (!file) {
    return std::nullopt;
  }
  constexpr uint64_t kStep = uint64_t{1} << 18;
  const uint64_t end =
      std::min(static_cast<uint64_t>(file->status.st_size), within.offset + within.size);
  std::string buffer(std::min({within.size, kStep, end}) + text.size(), '\0');
  for (uint64_t offset = within.offset; offset < end; offset += kStep) {
    const ssize_t count =
        pread(file->descriptor.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (const void* found = memmem(buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)),
                                   text.data(), text.size())) {
      return offset + static_cast<uint64_t>(static_cast<const char*>(found) - buffer.data());
    }
  }
  return std::nullopt;
}

Result<void> read_chunks(const std::string& path,
                         const std::function<bool(std::string_view)>& take) {
  constexpr size_t kChunk = size_t{256} << 10;
  // The wait for a FIFO's writer is in poll, where it is not taken for a stalled file system.
  const Descriptor file(path == "-"
                            ? dup(STDIN_FILENO)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  struct stat status {};
  if (!file.valid() || fstat(file.get(), &status) != 0) {
    return failure(std::strerror(errno));
  }
  const bool is_device =
      (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) && isatty(file.get()) == 0;
  std::string chunk(kChunk, '\0');
  while (true) {
    if (pollfd ready{file.get(), POLLIN, 0}; !S_ISREG(status.st_mode)) {
      poll(&ready, 1, -1);
    }
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
      return failure(std::strerror(errno));
    }
    // /dev/null is only empty.
    if (count > 0 && is_device) {
      return failure("it is a device, and not a file");
    }
    if (count == 0 || (count > 0 && !take({chunk.data(), static_cast<size_t>(count)}))) {
      return {};
    }
  }
}

}  // namespace gpuwhy::system
