#include "formats/elf_symbols.hpp"

#include <algorithm>

#include <elf.h>

#include "formats/bytes.hpp"

namespace gpuwhy {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;
constexpr uint16_t kOldestVersion = 2;

struct GnuHashHeader {
  uint32_t bucket_count;
  uint32_t first_hashed;
  uint32_t bloom_count;
  uint32_t bloom_shift;
};

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) {
    hash = hash * 33 + static_cast<uint8_t>(letter);
  }
  return hash;
}

uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<uint8_t>(letter);
    hash = (hash ^ ((hash & 0xF0000000U) >> 24)) & 0x0FFFFFFFU;
  }
  return hash;
}

uint16_t version_entry(const ElfTables& tables, uint32_t index) {
  return read_record<uint16_t>(tables.symbol_versions, 0, index).value_or(VER_NDX_GLOBAL);
}

std::string_view version_name(const ElfTables& tables, uint16_t entry) {
  const size_t index = entry & (kHiddenVersion - 1U);
  return index < tables.version_names.size() ? tables.version_names[index] : "";
}

bool matches(const ElfTables& tables, uint32_t index, const SymbolReference& wanted) {
  const auto symbol = read_record<Elf64_Sym>(tables.symbols, 0, index);
  if (!symbol || symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
      read_string(tables.strings, symbol->st_name) != wanted.name) {
    return false;
  }
  const uint16_t entry = version_entry(tables, index);
  const bool hidden = (entry & kHiddenVersion) != 0;
  if (wanted.version.empty()) {
    return !hidden || (entry & (kHiddenVersion - 1U)) <= kOldestVersion;
  }
  const std::string_view version = version_name(tables, entry);
  return version == wanted.version || (version.empty() && !hidden);
}

bool find_by_gnu_hash(const ElfTables& tables, const SymbolReference& symbol) {
  const std::string_view table = tables.gnu_hash;
  const auto header = read_record<GnuHashHeader>(table, 0);
  if (!header || header->bucket_count == 0 || header->bloom_count == 0) {
    return false;
  }
  const auto bloom = read_record<uint64_t>(table, sizeof(GnuHashHeader),
                                           (symbol.hash / 64) & (header->bloom_count - 1));
  const uint64_t bits = (uint64_t{1} << (symbol.hash % 64)) |
                        (uint64_t{1} << ((symbol.hash >> (header->bloom_shift % 32)) % 64));
  if ((bloom.value_or(0) & bits) != bits) {
    return false;
  }
  const uint64_t buckets = sizeof(GnuHashHeader) + uint64_t{header->bloom_count} * sizeof(uint64_t);
  const uint64_t chains = buckets + uint64_t{header->bucket_count} * sizeof(uint32_t);
  uint32_t index =
      read_record<uint32_t>(table, buckets, symbol.hash % header->bucket_count).value_or(0);
  for (; index != 0 && index >= header->first_hashed; ++index) {
    const uint32_t link =
        read_record<uint32_t>(table, chains, index - header->first_hashed).value_or(1);
    if ((link | 1U) == (symbol.hash | 1U) && matches(tables, index, symbol)) {
      return true;
    }
    if ((link & 1U) != 0) {
      break;
    }
  }
  return false;
}

bool find_by_sysv_hash(const ElfTables& tables, const SymbolReference& symbol) {
  const auto word = [&](uint64_t index) {
    return read_record<uint32_t>(tables.sysv_hash, 0, index).value_or(0);
  };
  const uint64_t bucket_count = word(0);
  if (bucket_count == 0) {
    return false;
  }
  constexpr int kLongestChain = 65536;  // A scrambled chain can be a circle.
  uint32_t index = word(2 + sysv_hash(symbol.name) % bucket_count);
  for (int step = 0; index != 0 && step < kLongestChain; ++step) {
    if (matches(tables, index, symbol)) {
      return true;
    }
    index = word(2 + bucket_count + index);
  }
  return false;
}

std::vector<uint32_t> symbols_named_by(std::string_view relocations) {
  std::vector<uint32_t> indexes;
  for (size_t at = 0; const auto entry = read_record<Elf64_Rela>(relocations, 0, at); ++at) {
    indexes.push_back(static_cast<uint32_t>(ELF64_R_SYM(entry->r_info)));
  }
  std::ranges::sort(indexes);
  return indexes;
}

// Undefined symbols come before the hashed ones. A file that exports nothing claims to have no
// symbols at all, and then only its relocations tell.
uint64_t end_of_undefined(const ElfTables& tables) {
  const auto header = read_record<GnuHashHeader>(tables.gnu_hash, 0);
  if (header && header->first_hashed > 1) {
    return header->first_hashed;
  }
  if (const auto count = read_record<uint32_t>(tables.sysv_hash, 0, 1)) {
    return *count;
  }
  const RelocatedSymbols relocated = relocated_symbols(tables);
  return uint64_t{1} + std::max(relocated.at_load.empty() ? 0 : relocated.at_load.back(),
                                relocated.at_call.empty() ? 0 : relocated.at_call.back());
}

}  // namespace

std::vector<SymbolReference> undefined_symbols(const ElfTables& tables) {
  std::vector<SymbolReference> references;
  const uint64_t end = end_of_undefined(tables);
  for (uint32_t index = 1; index < end; ++index) {
    const auto symbol = read_record<Elf64_Sym>(tables.symbols, 0, index);
    if (!symbol) {
      break;
    }
    if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL) {
      const std::string_view name = read_string(tables.strings, symbol->st_name).value_or("");
      references.push_back(
          {name, version_name(tables, version_entry(tables, index)), gnu_hash(name), index});
    }
  }
  return references;
}

bool defines(const ElfTables& tables, const SymbolReference& symbol) {
  return tables.gnu_hash.empty() ? find_by_sysv_hash(tables, symbol)
                                 : find_by_gnu_hash(tables, symbol);
}

RelocatedSymbols relocated_symbols(const ElfTables& tables) {
  return {symbols_named_by(tables.relocations), symbols_named_by(tables.call_relocations)};
}

}  // namespace gpuwhy
