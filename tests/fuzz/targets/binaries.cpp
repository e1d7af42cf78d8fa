// ELF files and their symbols, fatbins, and ld.so.cache.
#include <elf.h>

#include "../target.hpp"
#include "formats/elf/fatbin.hpp"
#include "formats/elf/ld_cache.hpp"
#include "formats/elf/symbols.hpp"

namespace gpuwhy {
namespace {

void read_library(std::string_view input) {
  parse_elf(FileView(input), EM_AARCH64);
  const Result<Elf> elf = parse_elf(FileView(input));
  if (!elf) {
    return;
  }
  machine_name(elf->summary.machine);
  relocated_symbols(elf->tables);
  std::vector<SymbolReference> symbols = undefined_symbols(elf->tables);
  symbols.resize(std::min<size_t>(symbols.size(), 16));
  size_t defined = 0;
  for (SymbolReference symbol : symbols) {
    defined += static_cast<size_t>(defines(elf->tables, symbol));
    symbol.version = {};
    defines(elf->tables, symbol);
  }
  require(remove_defined(elf->tables, symbols) == defined, "many are found as each alone is");
}

void read_gpu_code(std::string_view section) {
  const GpuCode code = read_fatbin([&](uint64_t offset, size_t size) {
    return std::string(section.substr(std::min<uint64_t>(offset, section.size()), size));
  });
  for (const GpuCodeGroup& group : code) {
    for (const GpuTarget& target : group.targets) {
      require(!target.name().empty(), "a target has a name");
      std::ignore = target.runs_on({8, 6});
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  read_library(input);
  const FileView file(input);
  read_gpu_code(file.window(find_section(file, ".nv_fatbin").value_or(Extent{0, input.size()})));
  read_ld_cache(input, "lib", EM_X86_64, {"x86-64-v3", "x86-64-v2"});
  read_ld_cache(input, "", EM_AARCH64, {});
}

}  // namespace gpuwhy
