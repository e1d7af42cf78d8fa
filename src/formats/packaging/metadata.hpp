// What pip and conda record about an installed package.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/result.hpp"
#include "util/version.hpp"

namespace gpuwhy {

// Lower case, with '-' for each run of '-', '_' and '.'.
std::string normal_package_name(std::string_view name);

// The Requires-Dist lines of a wheel's METADATA.
Result<std::vector<std::string>> wheel_requirements(std::string_view metadata);
// The "depends" of a conda-meta record, of which the start is enough.
Result<std::vector<std::string>> conda_requirements(std::string_view record);

// 12 for "nvidia-cudnn-cu12". Absent for a name without that ending.
std::optional<int> cuda_major_in(std::string_view wheel);

std::string requirement_name(std::string_view requirement);
// The lowest version that "name >=1.2,<2", "name (==1.2)" or conda's "name 1.2.*" admits.
std::optional<Version> lowest_admitted(std::string_view requirement);

struct RecordedFile {
  std::optional<uint64_t> size;
};
// Both search the bytes: conda-meta runs to megabytes, and parsing it costs more than all else.
std::optional<RecordedFile> find_in_wheel_record(std::string_view record, std::string_view path);
std::optional<RecordedFile> find_in_conda_record(std::string_view record, std::string_view path);

// Of either kind of record: a short text that holds every file name with ".so" in it.
std::string library_names_in(std::string_view record);

// The value of "key = value" in pyvenv.cfg.
std::string config_value(std::string_view text, std::string_view key);

// The value of "#define NAME 8" in a C header.
std::optional<int> header_constant(std::string_view header, std::string_view name);

}  // namespace gpuwhy
