// A file's bytes, asked for a part at a time, so that not all of it need be in the address space.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace gpuwhy {

struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

class FileView {
 public:
  using Mapper = std::function<std::string_view(Extent)>;

  FileView(uint64_t size, Mapper mapper) : size_(size), mapper_(std::move(mapper)) {}
  explicit FileView(std::string_view bytes) : size_(bytes.size()), whole_(bytes) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool holds(Extent part) const {
    return part.offset <= size_ && part.size <= size_ - part.offset;
  }
  // Cut short at the file's end. It stays valid as long as the file's bytes do.
  [[nodiscard]] std::string_view window(Extent part) const {
    if (part.offset >= size_ || part.size == 0) {
      return {};
    }
    part.size = std::min(part.size, size_ - part.offset);
    return mapper_ ? mapper_(part) : whole_.substr(part.offset, part.size);
  }

 private:
  uint64_t size_;
  std::string_view whole_;
  Mapper mapper_;
};

}  // namespace gpuwhy
