#include "formats/elf/elf.hpp"

#include <climits>
#include <map>

#include <elf.h>

#include "formats/elf/bytes.hpp"

namespace gpuwhy {
namespace {

constexpr uint16_t kVersionIndexMask = 0x7FFF;
// Far above any real file; it keeps a scrambled count from costing time.
constexpr size_t kMostEntries = 65536;
constexpr uint64_t kLargestTable = uint64_t{32} << 20;

class DynamicReader {
 public:
  explicit DynamicReader(const FileView& file) : file_(file) {}

  Result<Elf> read(const Elf64_Ehdr& header) {
    elf_.summary.machine = header.e_machine;
    elf_.summary.executable = header.e_type == ET_EXEC;
    if (auto segments = read_segments(header); !segments) {
      return failure(segments.error());
    }
    if (!dynamic_) {
      return elf_.summary.executable ? Result<Elf>(elf_) : failure("it has no dynamic section");
    }
    read_entries();
    read_tables();
    read_names();
    read_version_needs();
    read_version_definitions();
    if (damaged_) {
      return failure("its dynamic section is damaged");
    }
    return std::move(elf_);
  }

 private:
  Result<void> read_segments(const Elf64_Ehdr& header) {
    uint64_t end = 0;
    const std::string_view segments =
        file_.window({header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)});
    // What a file gets that does not say.
    elf_.summary.wants_executable_stack = header.e_machine == EM_X86_64;
    for (size_t index = 0; index < header.e_phnum; ++index) {
      const auto segment = read_record<Elf64_Phdr>(segments, 0, index);
      if (!segment) {
        return failure("it is cut short inside its program headers");
      }
      if (segment->p_type == PT_LOAD) {
        loads_.push_back(*segment);
        if (!file_.holds({segment->p_offset, segment->p_filesz})) {
          end = std::max({end, segment->p_offset + segment->p_filesz, file_.size() + 1});
        }
      } else if (segment->p_type == PT_DYNAMIC && segment->p_filesz != 0) {
        dynamic_ = segment->p_vaddr;
      } else if (segment->p_type == PT_INTERP) {
        elf_.summary.interpreter =
            read_string(file_.window({segment->p_offset, PATH_MAX}), 0).value_or("");
      } else if (segment->p_type == PT_GNU_STACK) {
        elf_.summary.wants_executable_stack = (segment->p_flags & PF_X) != 0;
      }
    }
    if (end != 0) {
      return failure("it is cut short: " + std::to_string(file_.size()) + " bytes of at least " +
                     std::to_string(end));
    }
    return {};
  }

  std::string_view at_address(uint64_t address, uint64_t size) {
    for (const Elf64_Phdr& load : loads_) {
      if (address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz) {
        const uint64_t skipped = address - load.p_vaddr;
        return file_.window({load.p_offset + skipped, std::min(size, load.p_filesz - skipped)});
      }
    }
    damaged_ = true;
    return {};
  }

  template <typename Record>
  Record record(std::string_view table, uint64_t offset, uint64_t index = 0) {
    const auto found = read_record<Record>(table, offset, index);
    damaged_ = damaged_ || !found || ++records_read_ > kMostEntries;
    return damaged_ ? Record{} : *found;
  }

  void read_entries() {
    const std::string_view entries = at_address(*dynamic_, kMostEntries * sizeof(Elf64_Dyn));
    for (size_t index = 0;; ++index) {
      const auto entry = record<Elf64_Dyn>(entries, 0, index);
      if (entry.d_tag == DT_NULL) {
        return;
      }
      if (entry.d_tag == DT_NEEDED) {
        needed_.push_back(entry.d_un.d_val);
      } else {
        tags_[entry.d_tag] = entry.d_un.d_val;
      }
    }
  }

  [[nodiscard]] uint64_t value(int64_t tag) const {
    return tags_.contains(tag) ? tags_.at(tag) : 0;
  }
  std::string_view table(int64_t tag) {
    uint64_t size = kLargestTable;
    for (const int64_t other : {DT_STRTAB, DT_SYMTAB, DT_RELA, DT_JMPREL}) {
      size = value(other) > value(tag) ? std::min(size, value(other) - value(tag)) : size;
    }
    return value(tag) != 0 ? at_address(value(tag), size) : "";
  }
  std::string_view table(int64_t tag, int64_t size_tag, uint64_t skipped = 0) {
    return value(tag) != 0 && value(size_tag) > skipped
               ? at_address(value(tag) + skipped, value(size_tag) - skipped)
               : "";
  }

  std::string_view name(uint64_t offset) {
    const auto found = read_string(elf_.tables.strings, offset);
    damaged_ = damaged_ || !found;
    return found.value_or("");
  }

  void read_tables() {
    ElfTables& tables = elf_.tables;
    tables.strings = table(DT_STRTAB, DT_STRSZ);
    tables.symbols = table(DT_SYMTAB);
    tables.gnu_hash = table(DT_GNU_HASH);
    tables.sysv_hash = table(DT_HASH);
    tables.symbol_versions = table(DT_VERSYM);
    tables.call_relocations = table(DT_JMPREL, DT_PLTRELSZ);
    // The leading relative relocations name no symbol.
    tables.relocations = table(DT_RELA, DT_RELASZ, value(DT_RELACOUNT) * sizeof(Elf64_Rela));
    damaged_ = damaged_ || tables.strings.empty() || tables.symbols.empty();
  }

  void read_names() {
    ElfSummary& summary = elf_.summary;
    for (const uint64_t offset : needed_) {
      summary.needed.emplace_back(name(offset));
    }
    if (tags_.contains(DT_SONAME)) {
      summary.soname = name(value(DT_SONAME));
    }
    // Where a file has both, the loader ignores the RPATH.
    if (tags_.contains(DT_RUNPATH)) {
      summary.runpath = name(value(DT_RUNPATH));
    } else if (tags_.contains(DT_RPATH)) {
      summary.rpath = name(value(DT_RPATH));
    }
    const uint64_t flags = value(DT_FLAGS_1);
    summary.executable = summary.executable || (flags & DF_1_PIE) != 0;
    summary.refuses_dlopen = (flags & DF_1_NOOPEN) != 0;
    summary.skips_default_directories = (flags & DF_1_NODEFLIB) != 0;
    summary.binds_now = (flags & DF_1_NOW) != 0 || (value(DT_FLAGS) & DF_BIND_NOW) != 0 ||
                        tags_.contains(DT_BIND_NOW);
  }

  void name_version(uint16_t index, std::string_view version) {
    auto& names = elf_.tables.version_names;
    index &= kVersionIndexMask;
    names.resize(std::max<size_t>(names.size(), index + 1U));
    names[index] = version;
  }

  // Visits each record of a linked list, with its offset. `next` leads to the one after it.
  template <typename Record, typename Visit>
  void follow(std::string_view table, uint64_t at, Elf64_Word Record::*next, Visit visit) {
    for (Elf64_Word step = 1; step != 0 && !table.empty(); at += step) {
      const auto each = record<Record>(table, at);
      visit(each, at);
      step = each.*next;
    }
  }

  void read_version_needs() {
    const std::string_view needs = table(DT_VERNEED);
    follow(needs, 0, &Elf64_Verneed::vn_next, [&](const auto& need, uint64_t at) {
      VersionNeed& entry = elf_.summary.version_needs.emplace_back();
      entry.file = name(need.vn_file);
      follow(needs, at + need.vn_aux, &Elf64_Vernaux::vna_next, [&](const auto& version, uint64_t) {
        name_version(version.vna_other, name(version.vna_name));
        if ((version.vna_flags & VER_FLG_WEAK) == 0) {
          entry.versions.emplace_back(name(version.vna_name));
        }
      });
    });
  }

  void read_version_definitions() {
    const std::string_view definitions = table(DT_VERDEF);
    follow(definitions, 0, &Elf64_Verdef::vd_next, [&](const auto& definition, uint64_t at) {
      const auto version =
          name(record<Elf64_Verdaux>(definitions, at + definition.vd_aux).vda_name);
      elf_.summary.version_definitions.emplace_back(version);
      // The base entry names the file, and its symbols count as unversioned.
      if ((definition.vd_flags & VER_FLG_BASE) == 0) {
        name_version(definition.vd_ndx, version);
      }
    });
  }

  const FileView& file_;
  std::vector<Elf64_Phdr> loads_;
  std::optional<uint64_t> dynamic_;
  std::map<int64_t, uint64_t> tags_;
  std::vector<uint64_t> needed_;
  size_t records_read_ = 0;
  bool damaged_ = false;
  Elf elf_;
};

}  // namespace

Result<Elf> parse_elf(const FileView& file, int machine) {
  const std::string_view bytes = file.window({0, sizeof(Elf64_Ehdr)});
  const auto header = read_record<Elf64_Ehdr>(bytes, 0);
  if (!header) {
    return failure(bytes.empty() ? "it is empty" : "it is too short to be a library");
  }
  if (!bytes.starts_with(ELFMAG)) {
    return failure("it is not an ELF file");
  }
  Elf foreign;
  if (header->e_ident[EI_CLASS] != ELFCLASS64) {
    return foreign;
  }
  if (machine != 0 && header->e_machine != machine) {
    foreign.summary.machine = header->e_machine;
    return foreign;
  }
  if (header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_ident[EI_VERSION] != EV_CURRENT ||
      (header->e_ident[EI_OSABI] != ELFOSABI_SYSV && header->e_ident[EI_OSABI] != ELFOSABI_GNU) ||
      header->e_version != EV_CURRENT) {
    return failure("its ELF header is not valid for Linux");
  }
  if ((header->e_type != ET_DYN && header->e_type != ET_EXEC) ||
      header->e_phentsize != sizeof(Elf64_Phdr)) {
    return failure("it is not a shared library");
  }
  return DynamicReader(file).read(*header);
}

std::optional<Extent> find_section(const FileView& file, std::string_view name) {
  const auto header = read_record<Elf64_Ehdr>(file.window({0, sizeof(Elf64_Ehdr)}), 0);
  if (!header) {
    return std::nullopt;
  }
  const std::string_view sections =
      file.window({header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)});
  const auto extent_of = [&](const std::optional<Elf64_Shdr>& section) {
    const Extent extent = section ? Extent{section->sh_offset, section->sh_size} : Extent();
    return file.holds(extent) ? extent : Extent();
  };
  const auto names =
      file.window(extent_of(read_record<Elf64_Shdr>(sections, 0, header->e_shstrndx)));
  for (size_t index = 0; const auto section = read_record<Elf64_Shdr>(sections, 0, index);
       ++index) {
    if (read_string(names, section->sh_name) == name) {
      return extent_of(section);
    }
  }
  return std::nullopt;
}

std::string machine_name(int machine) {
  switch (machine) {
    case EM_NONE: return "a 32-bit CPU";
    case EM_X86_64: return "x86-64";
    case EM_AARCH64: return "aarch64";
    case EM_PPC64: return "ppc64";
    default: return "ELF machine " + std::to_string(machine);
  }
}

}  // namespace gpuwhy
