// Reads what the dynamic loader reads of an ELF file: program headers and the dynamic section.
// The layouts are those of <elf.h>; only 64-bit little-endian files are read past the header.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/file_view.hpp"
#include "util/result.hpp"

namespace gpuwhy {

struct VersionNeed {
  std::string file;
  std::vector<std::string> versions;
};

struct ElfSummary {
  int machine = 0;  // EM_NONE for a 32-bit file, which a 64-bit loader skips.
  bool executable = false;
  bool binds_now = false;
  bool refuses_dlopen = false;
  bool skips_default_directories = false;
  std::string interpreter;
  std::string soname;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  std::vector<VersionNeed> version_needs;
  std::vector<std::string> version_definitions;
  bool wants_executable_stack = false;
};

// Where the file does not state a table's size, it runs to the next table or its segment's end.
struct ElfTables {
  std::string_view strings;
  std::string_view symbols;
  std::string_view gnu_hash;
  std::string_view sysv_hash;
  std::string_view symbol_versions;
  std::string_view relocations;
  std::string_view call_relocations;
  std::vector<std::string_view> version_names;  // By version index.
};

// Views into the bytes that it was parsed from.
struct Elf {
  ElfSummary summary;
  ElfTables tables;
};

// For a CPU other than `machine`, only that field is filled in, as the loader reads no further.
// Zero accepts any.
Result<Elf> parse_elf(const FileView& file, int machine = 0);

// Empty where it lies outside the file.
std::optional<Extent> find_section(const FileView& file, std::string_view name);

std::string machine_name(int machine);

}  // namespace gpuwhy
