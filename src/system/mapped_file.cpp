#include "system/mapped_file.hpp"

#include <cerrno>
#include <cstring>
#include <span>
#include <utility>

#include <sys/mman.h>

#include "system/files.hpp"
#include "system/this_process.hpp"

namespace gpuwhy::system {

class MappedFile::Windows {
 public:
  Windows() = default;
  Windows(const Windows&) = delete;
  Windows& operator=(const Windows&) = delete;
  ~Windows() {
    for (const auto& [offset, bytes] : mapped_) {
      munmap(bytes.data(), bytes.size());
    }
  }

  bool add(const Descriptor& file, Extent part) {
    // A multiple of any page size.
    constexpr uint64_t kAlignment = uint64_t{64} << 10;
    const uint64_t offset = part.offset / kAlignment * kAlignment;
    const uint64_t size = part.offset - offset + part.size;
    void* start =
        mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), static_cast<off_t>(offset));
    if (start == MAP_FAILED && errno == ENOMEM) {
      throw std::bad_alloc();
    }
    if (start != MAP_FAILED) {
      madvise(start, size, MADV_RANDOM);
      mapped_.emplace_back(offset, std::span(static_cast<char*>(start), size));
    }
    return start != MAP_FAILED;
  }

  // Empty where no window holds it all.
  [[nodiscard]] std::string_view find(Extent part) const {
    for (const auto& [offset, bytes] : mapped_) {
      if (part.offset >= offset && part.offset + part.size <= offset + bytes.size()) {
        return {bytes.data() + (part.offset - offset), part.size};
      }
    }
    return {};
  }

  void advise(int advice) const {
    for (const auto& [offset, bytes] : mapped_) {
      madvise(bytes.data(), bytes.size(), advice);
    }
  }

  // Most of a library's pages are read once, and would count as resident to the end. So those of
  // each batch of files are let go, and any that is needed again comes back from the page cache.
  static std::shared_ptr<Windows> make() {
    constexpr size_t kBatch = 96;
    thread_local std::vector<std::weak_ptr<Windows>> batch;
    if (batch.size() == kBatch) {
      for (const std::weak_ptr<Windows>& each : std::exchange(batch, {})) {
        if (const auto windows = each.lock()) {
          windows->advise(MADV_DONTNEED);
        }
      }
    }
    auto windows = std::make_shared<Windows>();
    batch.push_back(windows);
    return windows;
  }

 private:
  std::vector<std::pair<uint64_t, std::span<char>>> mapped_;
};

Result<MappedFile> MappedFile::open(const std::string& path) {
  return open_regular(path).and_then([&](const OpenFile& file) -> Result<MappedFile> {
    static const uint64_t at_once = address_limit() ? uint64_t{256} << 10 : UINT64_MAX;
    MappedFile mapped;
    mapped.size_ = static_cast<uint64_t>(file.status.st_size);
    mapped.identity_ =
        std::to_string(file.status.st_dev) + ":" + std::to_string(file.status.st_ino);
    // One call, where realpath() makes one for each part of the path.
    const auto opened = link_target("/proc/self/fd/" + std::to_string(file.descriptor.get()));
    mapped.real_path_ = opened ? *opened : system::real_path(path);
    mapped.windows_ = Windows::make();
    if (mapped.size_ > 0 &&
        !mapped.windows_->add(file.descriptor, {0, std::min(mapped.size_, at_once)})) {
      return failure(std::strerror(errno));
    }
    return mapped;
  });
}

FileView MappedFile::view() const {
  if (const std::string_view whole = windows_->find({0, size_}); whole.size() == size_) {
    return FileView(whole);
  }
  // It is opened again, since a program's libraries may outnumber the descriptors.
  return {size_, [windows = windows_, path = real_path_](Extent part) {
            if (const auto file = windows->find(part).empty() ? open_regular(path) : failure("")) {
              windows->add(file->descriptor, part);
            }
            return windows->find(part);
          }};
}

void MappedFile::read_ahead() const { windows_->advise(MADV_NORMAL); }

}  // namespace gpuwhy::system
