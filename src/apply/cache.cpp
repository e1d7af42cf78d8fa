#include "apply/cache.hpp"

#include <cstring>
#include <filesystem>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>

#include "system/files.hpp"
#include "system/foreground.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

constexpr const char* kCompleteMark = "/.gpuwhy-complete";

void remove_whole(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// Writable, or NFS would not lock it.
Result<system::Descriptor> open_lock(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(parent_of(path), error);
  system::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
  if (!file.valid()) {
    return failure("cannot write in " + parent_of(path) + ": " +
                   (error ? error.message() : std::strerror(errno)) +
                   ". XDG_CACHE_HOME moves gpuwhy's cache");
  }
  return file;
}

bool is_held_elsewhere(const system::Descriptor& lock) {
  return flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

bool is_in_cache(const std::string& directory) {
  return system::is_file(directory + kCompleteMark);
}

Result<void> make_once(const std::string& directory, const std::function<Result<void>()>& make,
                       const std::function<void()>& on_waiting) {
  const auto lock = open_lock(directory + ".lock");
  if (!lock) {
    return failure(lock.error());
  }
  for (bool has_said = false; is_held_elsewhere(*lock); has_said = true) {
    if (system::DeferredSignals::received()) {
      return failure("interrupted");
    }
    if (!has_said) {
      on_waiting();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  if (is_in_cache(directory)) {
    return {};
  }
  remove_whole(directory);
  auto made = make().and_then([&] { return system::write_file(directory + kCompleteMark, ""); });
  if (!made) {
    remove_whole(directory);
  }
  return made;
}

uint64_t size_of_tree(const std::string& directory) {
  uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(directory, error), end; each != end;
       each.increment(error)) {
    bytes += each->is_regular_file(error) && !each->is_symlink(error)
                 ? system::file_size(each->path())
                 : 0;
  }
  return bytes;
}

Result<Scratch> Scratch::make_in(const std::string& parent) {
  // No run looks at the others' while one is being made.
  const auto all = open_lock(parent + ".lock");
  if (!all) {
    return failure(all.error());
  }
  flock(all->get(), LOCK_EX);
  for (const std::string& name : system::list_directory(parent)) {
    if (const auto lock = open_lock(parent + "/" + name + "lock");
        lock && !is_held_elsewhere(*lock)) {
      remove_whole(parent + "/" + name);
    }
  }
  std::string path = parent + "/XXXXXX";
  mkdir(parent.c_str(), ACCESSPERMS);
  if (mkdtemp(path.data()) == nullptr) {
    return failure("cannot write in " + parent + ": " + std::strerror(errno));
  }
  return open_lock(path + "/lock").map([&](system::Descriptor&& lock) {
    flock(lock.get(), LOCK_EX);
    return Scratch(path, std::move(lock));
  });
}

Scratch::~Scratch() {
  if (lock_.valid()) {
    remove_whole(path_);
  }
}

}  // namespace gpuwhy::apply
