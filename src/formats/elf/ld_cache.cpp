#include "formats/elf/ld_cache.hpp"

#include <array>

#include <elf.h>

#include "formats/elf/bytes.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kOldMagic = "ld.so-1.7.0";
constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";

struct Header {
  std::array<char, kMagic.size()> magic;
  uint32_t entry_count;
  std::array<uint32_t, 6> rest;
};

struct Entry {
  int32_t flags;
  uint32_t name;
  uint32_t path;
  uint32_t os_version;
  uint64_t hwcap;
};

int32_t flags_for(int machine) {
  switch (machine) {
    case EM_AARCH64: return 0x0A03;
    case EM_PPC64: return 0x0503;
    default: return 0x0303;
  }
}

// Before glibc 2.32 a table in an older format comes first.
std::string_view without_old_table(std::string_view bytes) {
  if (!bytes.starts_with(kOldMagic)) {
    return bytes;
  }
  const uint64_t end = 16 + uint64_t{12} * read_record<uint32_t>(bytes, 12).value_or(0);
  return bytes.substr(std::min<uint64_t>((end + 7) & ~uint64_t{7}, bytes.size()));
}

// An entry for a special CPU lies in the subdirectory named after it. Lower is better.
std::optional<size_t> rank(const Entry& entry, std::string_view path,
                           const std::vector<std::string>& subdirectories) {
  if (entry.hwcap == 0) {
    return subdirectories.size();
  }
  const std::string directory = parent_of(path);
  for (size_t index = 0; index < subdirectories.size(); ++index) {
    if (directory.ends_with("/" + subdirectories[index])) {
      return index;
    }
  }
  return std::nullopt;
}

}  // namespace

std::map<std::string, std::string> read_ld_cache(std::string_view bytes, std::string_view prefix,
                                                 int machine,
                                                 const std::vector<std::string>& subdirectories) {
  std::map<std::string, std::string> paths;
  std::map<std::string_view, size_t> ranks;
  bytes = without_old_table(bytes);
  const auto header = read_record<Header>(bytes, 0);
  if (!header || !bytes.starts_with(kMagic)) {
    return paths;
  }
  for (uint32_t index = 0; index < header->entry_count; ++index) {
    const auto entry = read_record<Entry>(bytes, sizeof(Header), index);
    if (!entry) {
      return {};
    }
    if (entry->flags != flags_for(machine) || entry->name >= bytes.size() ||
        !bytes.substr(entry->name).starts_with(prefix)) {
      continue;
    }
    const auto name = read_string(bytes, entry->name);
    const auto path = read_string(bytes, entry->path);
    const auto place = name && path ? rank(*entry, *path, subdirectories) : std::nullopt;
    if (place && (!ranks.contains(*name) || *place < ranks[*name])) {
      ranks[*name] = *place;
      paths[std::string(*name)] = *path;
    }
  }
  return paths;
}

}  // namespace gpuwhy
