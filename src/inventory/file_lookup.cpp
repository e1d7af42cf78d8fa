#include "inventory/file_lookup.hpp"

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {

FileKind FileLookup::kind_of(const std::string& path) {
  constexpr int kManyMisses = 8;
  // Other names may be mount points, which are listed only once they have been asked for.
  if (!contains(base_name(path), ".so")) {
    return system::file_kind(path);
  }
  Directory& directory = directories_[parent_of(path)];
  if (directory.names && !directory.names->contains(lowered(base_name(path)))) {
    return FileKind::absent;
  }
  const FileKind kind = system::file_kind(path);
  if (kind == FileKind::absent && ++directory.misses == kManyMisses) {
    if (const auto names = system::names_in(parent_of(path))) {
      directory.names.emplace();
      for (const std::string& name : *names) {
        if (std::string lower = lowered(name); contains(lower, ".so")) {
          directory.names->insert(std::move(lower));
        }
      }
    }
  }
  return kind;
}

}  // namespace gpuwhy::inventory
