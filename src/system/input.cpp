#include "system/input.hpp"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "system/descriptor.hpp"

namespace gpuwhy::system {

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

bool input_is_terminal() { return isatty(STDIN_FILENO) == 1; }

bool input_is_redirected() {
  struct stat status {};
  return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

}  // namespace gpuwhy::system
