// Directories that are made, or entered, for as long as an object lives.
#pragma once

#include <string>

#include "system/descriptor.hpp"
#include "util/variables.hpp"

namespace gpuwhy::system {

// A private directory in TMPDIR, or else in /tmp or /dev/shm, whichever has room. It goes with this
// object.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const Variables& variables);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ScratchDirectory(ScratchDirectory&&) = delete;
  ScratchDirectory& operator=(ScratchDirectory&&) = delete;
  ~ScratchDirectory();

  // Empty where none could be made.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has_room() const;

 private:
  std::string path_;
};

// Makes `directory` the working directory while it lives, if that can be entered.
class InDirectory {
 public:
  explicit InDirectory(const std::string& directory);
  InDirectory(const InDirectory&) = delete;
  InDirectory& operator=(const InDirectory&) = delete;
  InDirectory(InDirectory&&) = delete;
  InDirectory& operator=(InDirectory&&) = delete;
  ~InDirectory();

 private:
  Descriptor earlier_;
};

}  // namespace gpuwhy::system
