#include "system/scratch.hpp"

#include <cstdlib>
#include <tuple>

#include <fcntl.h>

#include "system/ending.hpp"
#include "system/files.hpp"

namespace gpuwhy::system {

ScratchFolder::ScratchFolder(const Variables& variables) {
  for (const std::string& parent :
       std::vector<std::string>{value_of(variables, "TMPDIR"), "/tmp", "/dev/shm"}) {
    std::string pattern = parent + "/gpuwhy-XXXXXX";
    if (parent.starts_with('/') && mkdtemp(pattern.data()) != nullptr) {
      path_ = pattern;
      note_scratch_folder(path_);
      if (has_room()) {
        return;
      }
      remove_scratch_folder(std::exchange(path_, "").c_str());
      note_scratch_folder("");
    }
  }
}

bool ScratchFolder::has_room() const {
  constexpr size_t kTrial = size_t{64} << 10;
  const std::string trial = path_ + "/room";
  const bool is_written = write_file(trial, std::string(kTrial, ' ')).has_value();
  unlink(trial.c_str());
  return is_written;
}

ScratchFolder::~ScratchFolder() {
  if (path_.empty()) {
    return;
  }
  remove_scratch_folder(path_.c_str());
  note_scratch_folder("");
}

InFolder::InFolder(const std::string& folder) : earlier_(open(".", O_PATH | O_CLOEXEC)) {
  std::ignore = chdir(folder.c_str());
}

InFolder::~InFolder() { std::ignore = fchdir(earlier_.get()); }

}  // namespace gpuwhy::system
