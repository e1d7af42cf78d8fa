#include "system/scoped_directory.hpp"

#include <cstdlib>
#include <tuple>

#include <fcntl.h>

#include "system/cleanup.hpp"
#include "system/files.hpp"

namespace gpuwhy::system {

TemporaryDirectory::TemporaryDirectory(const Variables& variables) {
  for (const std::string& parent :
       std::vector<std::string>{value_of(variables, "TMPDIR"), "/tmp", "/dev/shm"}) {
    std::string pattern = parent + "/gpuwhy-XXXXXX";
    if (parent.starts_with('/') && mkdtemp(pattern.data()) != nullptr) {
      path_ = pattern;
      register_temporary_directory(path_);
      if (has_room()) {
        return;
      }
      remove_temporary_directory(std::exchange(path_, "").c_str());
      register_temporary_directory("");
    }
  }
}

bool TemporaryDirectory::has_room() const {
  constexpr size_t kTestSize = size_t{64} << 10;
  const std::string test_file = path_ + "/room";
  const bool is_written = write_file(test_file, std::string(kTestSize, ' ')).has_value();
  unlink(test_file.c_str());
  return is_written;
}

TemporaryDirectory::~TemporaryDirectory() {
  if (path_.empty()) {
    return;
  }
  remove_temporary_directory(path_.c_str());
  register_temporary_directory("");
}

ScopedChdir::ScopedChdir(const std::string& directory) : earlier_(open(".", O_PATH | O_CLOEXEC)) {
  std::ignore = chdir(directory.c_str());
}

ScopedChdir::~ScopedChdir() { std::ignore = fchdir(earlier_.get()); }

}  // namespace gpuwhy::system
