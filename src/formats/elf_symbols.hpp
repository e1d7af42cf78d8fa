// Symbol lookup as glibc does it, through the file's own hash table.
//
// A reference may carry a version, such as memcpy@GLIBC_2.14. It then binds to a definition of
// that version, or to one with no version at all. A reference without a version binds to the
// oldest definition, or else to the one that is the default.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/elf.hpp"

namespace gpuwhy {

struct SymbolReference {
  std::string_view name;
  std::string_view version;
  uint32_t hash = 0;
  uint32_t index = 0;
};

// The undefined symbols that are not weak.
std::vector<SymbolReference> undefined_symbols(const ElfTables& tables);

bool defines(const ElfTables& tables, const SymbolReference& symbol);

// A symbol that no relocation names is never looked up, and a call can wait until it is made.
struct RelocatedSymbols {
  std::vector<uint32_t> at_load;  // Sorted indexes.
  std::vector<uint32_t> at_call;
};
RelocatedSymbols relocated_symbols(const ElfTables& tables);

}  // namespace gpuwhy
