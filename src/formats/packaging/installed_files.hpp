// The lists of files that installers keep. A damaged list gives what can still be read of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

struct InstalledFile {
  std::string path;
  std::optional<uint64_t> size{};
};

// A wheel's RECORD, or an egg's installed-files.txt, which is its first column.
std::vector<InstalledFile> files_in_wheel_record(std::string_view record);
std::vector<InstalledFile> files_in_conda_record(std::string_view record);

}  // namespace gpuwhy
