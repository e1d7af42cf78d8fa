// A memory-mapped file. Only the pages that are touched are read.
#pragma once

#include <memory>
#include <string>

#include "util/file_view.hpp"
#include "util/result.hpp"

namespace gpuwhy::system {

class MappedFile {
 public:
  static Result<MappedFile> open(const std::string& path);

  // Under `ulimit -v` only the windows that are asked for are mapped, as the GPU libraries of one
  // program take gigabytes. Where not even those fit, this throws std::bad_alloc.
  [[nodiscard]] FileView view() const;
  // Equal for hard links, which the loader takes for one file.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] const std::string& real_path() const { return real_path_; }
  // From now on, a page that must be read from disk brings its neighbours with it.
  void read_ahead() const;

 private:
  class Windows;

  std::shared_ptr<Windows> windows_;
  uint64_t size_ = 0;
  std::string identity_;
  std::string real_path_;
};

}  // namespace gpuwhy::system
