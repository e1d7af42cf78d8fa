#include "system/scratch.hpp"

#include <cstdlib>
#include <tuple>

#include <fcntl.h>

#include "system/files.hpp"

namespace gpuwhy::system {

ScratchFolder::ScratchFolder(const Variables& variables) {
  for (const std::string& parent :
       std::vector<std::string>{value_of(variables, "TMPDIR"), "/tmp", "/dev/shm"}) {
    std::string pattern = parent + "/gpuwhy-XXXXXX";
    if (parent.starts_with('/') && mkdtemp(pattern.data()) != nullptr) {
      path_ = pattern;
      return;
    }
  }
}

ScratchFolder::~ScratchFolder() {
  if (path_.empty()) {
    return;
  }
  for (const std::string& name : list_directory(path_)) {
    unlink((path_ + "/" + name).c_str());
  }
  rmdir(path_.c_str());
}

InFolder::InFolder(const std::string& folder) : earlier_(open(".", O_PATH | O_CLOEXEC)) {
  std::ignore = chdir(folder.c_str());
}

InFolder::~InFolder() { std::ignore = fchdir(earlier_.get()); }

}  // namespace gpuwhy::system
