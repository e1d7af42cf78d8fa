#pragma once

#include <string>

#include "system/variables.hpp"

namespace gpuwhy::system {

// A private folder in TMPDIR, or else in /tmp or /dev/shm. It goes with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Variables& variables);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ScratchFolder(ScratchFolder&&) = delete;
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  // Empty where none could be made.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace gpuwhy::system
