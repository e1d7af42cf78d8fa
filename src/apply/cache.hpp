// gpuwhy's cache of toolkits and built wheels, which several runs may use at once.
#pragma once

#include <functional>
#include <string>

#include "system/descriptor.hpp"
#include "util/result.hpp"

namespace gpuwhy::apply {

bool is_in_cache(const std::string& directory);

// Has `make` fill the directory, unless it is complete or another run is at it. Whatever fails
// leaves nothing behind. conda's packages cannot be moved, so they are made in place.
Result<void> make_once(const std::string& directory, const std::function<Result<void>()>& make,
                       const std::function<void()>& on_waiting);

// Hard links count each time.
uint64_t size_of_tree(const std::string& directory);

// A directory that goes with this object, or, after a kill, with a later one in the same place.
class Scratch {
 public:
  static Result<Scratch> make_in(const std::string& parent);
  Scratch(Scratch&&) = default;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  Scratch(std::string path, system::Descriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  system::Descriptor lock_;
};

}  // namespace gpuwhy::apply
