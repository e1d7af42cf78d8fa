// Folders that are made, or entered, for as long as an object lives.
#pragma once

#include <string>

#include "system/descriptor.hpp"
#include "system/variables.hpp"

namespace gpuwhy::system {

// A private folder in TMPDIR, or else in /tmp or /dev/shm, whichever has room. It goes with this
// object.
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
  [[nodiscard]] bool has_room() const;

 private:
  std::string path_;
};

// Makes `folder` the working directory while it lives, if that can be entered.
class InFolder {
 public:
  explicit InFolder(const std::string& folder);
  InFolder(const InFolder&) = delete;
  InFolder& operator=(const InFolder&) = delete;
  InFolder(InFolder&&) = delete;
  InFolder& operator=(InFolder&&) = delete;
  ~InFolder();

 private:
  Descriptor earlier_;
};

}  // namespace gpuwhy::system
