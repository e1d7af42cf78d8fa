#include "system/scratch.hpp"

#include <cstdlib>
#include <tuple>

#include <fcntl.h>

#include "system/ending.hpp"
#include "system/files.hpp"

namespace gpuwhy::system {

ScratchDirectory::ScratchDirectory(const Variables& variables) {
  for (const std::string& parent :
       std::vector<std::string>{value_of(variables, "TMPDIR"), "/tmp", "/dev/shm"}) {
    std::string pattern = parent + "/gpuwhy-XXXXXX";
    if (parent.starts_with('/') && mkdtemp(pattern.data()) != nullptr) {
      path_ = pattern;
      note_scratch_directory(path_);
      if (has_room()) {
        return;
      }
      remove_scratch_directory(std::exchange(path_, "").c_str());
      note_scratch_directory("");
    }
  }
}

bool ScratchDirectory::has_room() const {
  constexpr size_t kTrial = size_t{64} << 10;
  const std::string trial = path_ + "/room";
  const bool is_written = write_file(trial, std::string(kTrial, ' ')).has_value();
  unlink(trial.c_str());
  return is_written;
}

ScratchDirectory::~ScratchDirectory() {
  if (path_.empty()) {
    return;
  }
  remove_scratch_directory(path_.c_str());
  note_scratch_directory("");
}

InDirectory::InDirectory(const std::string& directory) : earlier_(open(".", O_PATH | O_CLOEXEC)) {
  std::ignore = chdir(directory.c_str());
}

InDirectory::~InDirectory() { std::ignore = fchdir(earlier_.get()); }

}  // namespace gpuwhy::system
