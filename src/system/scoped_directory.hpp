// Directories that are made, or entered, for as long as an object lives.
#pragma once

#include <string>

#include "system/descriptor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

// A private directory in TMPDIR, or else in /tmp or /dev/shm, whichever has room. It is removed
// with this object.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const Variables& variables);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  // Empty where none could be made.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has_room() const;

 private:
  std::string path_;
};

// Makes `directory` the working directory while it lives, if that can be entered.
class ScopedChdir {
 public:
  explicit ScopedChdir(const std::string& directory);
  ~ScopedChdir();

 private:
  Descriptor earlier_;
};

}  // namespace gpuwhy::system
