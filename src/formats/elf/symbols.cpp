#include "formats/elf/symbols.hpp"

#include <algorithm>

#include <elf.h>

#include "formats/elf/bytes.hpp"

namespace gpuwhy {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;
constexpr uint16_t kOldestVersion = 2;
constexpr uint32_t kLookAhead = 8;

struct GnuHashHeader {
  uint32_t bucket_count;
  uint32_t first_hashed;
  uint32_t bloom_count;
  uint32_t bloom_shift;
};

// Four letters at a step, since mangled names are long and each step waits for the last.
uint32_t gnu_hash(std::string_view name) {
  constexpr uint32_t kBase = 33;
  uint32_t hash = 5381;
  for (; name.size() >= 4; name.remove_prefix(4)) {
    const auto letter = [&](size_t at) -> uint32_t { return static_cast<uint8_t>(name[at]); };
    hash = hash * (kBase * kBase * kBase * kBase) +
           (((letter(0) * kBase + letter(1)) * kBase + letter(2)) * kBase + letter(3));
  }
  for (const char letter : name) {
    hash = hash * kBase + static_cast<uint8_t>(letter);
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

bool holds_name(std::string_view strings, uint64_t offset, std::string_view name) {
  return fits(strings, offset, name.size() + 1) && strings.substr(offset).starts_with(name) &&
         strings[offset + name.size()] == '\0';
}

bool matches(const ElfTables& tables, uint32_t index, const SymbolReference& wanted) {
  const auto symbol = read_record<Elf64_Sym>(tables.symbols, 0, index);
  if (!symbol || symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
      !holds_name(tables.strings, symbol->st_name, wanted.name)) {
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

class GnuHashTable {
 public:
  explicit GnuHashTable(std::string_view table)
      : table_(table),
        header_(read_record<GnuHashHeader>(table, 0).value_or(GnuHashHeader{})),
        buckets_(sizeof(GnuHashHeader) + uint64_t{header_.bloom_count} * sizeof(uint64_t)),
        chains_(buckets_ + uint64_t{header_.bucket_count} * sizeof(uint32_t)) {}

  // Its Bloom filter turns away nearly all names that are not there.
  [[nodiscard]] bool may_hold(uint32_t hash) const {
    const auto bloom = read_record<uint64_t>(table_, sizeof(GnuHashHeader),
                                             (hash / 64) & (header_.bloom_count - 1));
    const uint64_t bits =
        (uint64_t{1} << (hash % 64)) | (uint64_t{1} << ((hash >> (header_.bloom_shift % 32)) % 64));
    return header_.bucket_count != 0 && header_.bloom_count != 0 &&
           (bloom.value_or(0) & bits) == bits;
  }

  // The index of the first symbol with this hash that is accepted, or zero. `may_hold` comes first.
  template <typename Accepts>
  [[nodiscard]] uint32_t find(uint32_t hash, Accepts accepts) const {
    uint32_t index =
        read_record<uint32_t>(table_, buckets_, hash % header_.bucket_count).value_or(0);
    for (; index != 0 && index >= header_.first_hashed; ++index) {
      const uint32_t link =
          read_record<uint32_t>(table_, chains_, index - header_.first_hashed).value_or(1);
      if ((link | 1U) == (hash | 1U) && accepts(index)) {
        return index;
      }
      if ((link & 1U) != 0) {
        break;
      }
    }
    return 0;
  }

 private:
  std::string_view table_;
  GnuHashHeader header_;
  uint64_t buckets_;
  uint64_t chains_;
};

// Names lie scattered over megabytes, and waiting for each in turn would be most of the time.
void prefetch_name(const ElfTables& tables, uint32_t index) {
  constexpr size_t kCacheLine = 64;
  const auto symbol = read_record<Elf64_Sym>(tables.symbols, 0, index);
  if (symbol && fits(tables.strings, symbol->st_name, kCacheLine + 1)) {
    __builtin_prefetch(tables.strings.data() + symbol->st_name);
    __builtin_prefetch(tables.strings.data() + symbol->st_name + kCacheLine);
  }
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

std::vector<SymbolReference> undefined_symbols(const ElfTables& tables,
                                               const BeforeReads& before_reads) {
  std::vector<SymbolReference> references;
  const uint64_t end = end_of_undefined(tables);
  if (before_reads) {
    before_reads(end);
  }
  for (uint32_t index = 1; index < end; ++index) {
    if (index + kLookAhead < end) {
      prefetch_name(tables, index + kLookAhead);
    }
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
  if (tables.gnu_hash.empty()) {
    return find_by_sysv_hash(tables, symbol);
  }
  const GnuHashTable table(tables.gnu_hash);
  return table.may_hold(symbol.hash) && table.find(symbol.hash, [&](uint32_t index) {
    return matches(tables, index, symbol);
  }) != 0;
}

size_t remove_defined(const ElfTables& tables, std::vector<SymbolReference>& symbols,
                      const BeforeReads& before_reads) {
  const GnuHashTable table(tables.gnu_hash);
  const auto candidates = std::partition(symbols.begin(), symbols.end(), [&](const auto& symbol) {
    return !tables.gnu_hash.empty() && !table.may_hold(symbol.hash);
  });
  if (before_reads) {
    before_reads(static_cast<size_t>(symbols.end() - candidates));
  }
  auto kept = candidates;
  for (auto symbol = candidates; symbol != symbols.end(); ++symbol) {
    if (!tables.gnu_hash.empty() && symbols.end() - symbol > kLookAhead) {
      prefetch_name(tables, table.find(symbol[kLookAhead].hash, [](uint32_t) { return true; }));
    }
    if (!defines(tables, *symbol)) {
      *kept++ = *symbol;
    }
  }
  const auto removed = static_cast<size_t>(symbols.end() - kept);
  symbols.erase(kept, symbols.end());
  return removed;
}

RelocatedSymbols relocated_symbols(const ElfTables& tables) {
  return {symbols_named_by(tables.relocations), symbols_named_by(tables.call_relocations)};
}

}  // namespace gpuwhy
