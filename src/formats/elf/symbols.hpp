// Symbol lookup as glibc does it, through the file's own hash table.
//
// A reference may carry a version, such as memcpy@GLIBC_2.14. It then binds to a definition of
// that version, or to one with no version at all. A reference without a version binds to the
// oldest definition, or else to the one that is the default.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <functional>

#include "formats/elf/elf.hpp"

namespace gpuwhy {

struct SymbolReference {
  std::string_view name;
  std::string_view version;
  uint32_t hash = 0;
  uint32_t index = 0;
};

// Called with the number of symbols that are about to be read.
using BeforeReads = std::function<void(size_t count)>;

// The undefined symbols that are not weak.
std::vector<SymbolReference> undefined_symbols(const ElfTables& tables,
                                               const BeforeReads& before_reads = {});

bool defines(const ElfTables& tables, const SymbolReference& symbol);
// Returns how many it removed. The rest lose their order.
size_t remove_defined(const ElfTables& tables, std::vector<SymbolReference>& symbols,
                      const BeforeReads& before_reads = {});

// A symbol that no relocation names is never looked up, and a call can wait until it is made.
struct RelocatedSymbols {
  std::vector<uint32_t> at_load;  // Sorted indexes.
  std::vector<uint32_t> at_call;
};
RelocatedSymbols relocated_symbols(const ElfTables& tables);

}  // namespace gpuwhy
