#pragma once

#include <string>

#include <sys/mman.h>

#include "system/descriptor.hpp"
#include "target.hpp"

namespace gpuwhy {

// For the readers that take a path.
class InputFile {
 public:
  explicit InputFile(std::string_view bytes) : file_(memfd_create("input", MFD_CLOEXEC)) {
    require(write(file_.get(), bytes.data(), bytes.size()) == std::ssize(bytes),
            "the input can be written");
  }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  system::Descriptor file_;
};

}  // namespace gpuwhy
