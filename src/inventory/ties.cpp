#include "inventory/ties.hpp"

#include <cctype>
#include <cstring>

#include "formats/elf/symbols.hpp"
#include "inventory/describe.hpp"
#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

bool is_compiled_file(std::string_view path) {
  return path.ends_with(".so") || contains(base_name(path), ".so.");
}

bool is_digit_character(char each) { return std::isdigit(static_cast<unsigned char>(each)) != 0; }

// Empty for a file that is no top-level module, nor the __init__.py of one.
std::string top_module_of(const std::string& file) {
  const std::string_view rest = after(file, "/");
  const bool is_module = rest.empty() && (file.ends_with(".py") || file.ends_with(".so"));
  return is_module || rest == "__init__.py" ? std::string(before(before(file, "/"), ".")) : "";
}

// A package that holds a library for each release of a framework picks one when it runs.
bool is_one_of_several_builds(std::string_view path, const std::string& framework) {
  const std::string_view name = base_name(path);
  const size_t at = name.rfind(framework);
  return at != std::string_view::npos && at + framework.size() < name.size() &&
         is_digit_character(name[at + framework.size()]);
}

class TieReader {
 public:
  TieReader(const World& world, const std::vector<Package>& known, const Package& wheel)
      : world_(world), known_(known), wheel_(wheel) {}

  Ties read() {
    std::vector<std::string> compiled;
    for (const std::string& row :
         lines(system::read_file(wheel_.metadata + "/RECORD").value_or(""))) {
      const std::string file(before(row, ","));
      if (const std::string module = top_module_of(file); !module.empty()) {
        add_once(ties_.modules, module);
      }
      if (is_compiled_file(file) && tables::family_of(file) != nullptr) {
        ties_.holds.emplace_back(base_name(file));
      } else if (is_compiled_file(file)) {
        compiled.push_back(join_path(wheel_.location, file));
      }
    }
    // The replay judges those that it starts, file by file.
    const registry::Entry* entry = registry::of_wheel(wheel_.name);
    if (entry == nullptr || !entry->has_start_up()) {
      std::ranges::for_each(compiled, [&](const std::string& path) { add_links(path); });
      add_abi_bounds(compiled);
    }
    for (const auto& [kind, libraries] : linked_) {
      for (const std::string& name : libraries) {
        if (!has(ties_.holds, name)) {
          add_once(ties_.libraries, name);
        }
      }
    }
    ties_.requirements =
        plain_requirements(world_, read_requirements(wheel_).value_or(std::vector<std::string>()));
    return std::move(ties_);
  }

 private:
  [[nodiscard]] const Package* installed(const registry::Entry& entry) const {
    return find_where(known_, [&](const Package& each) {
      return each.name != wheel_.name && entry.is_wheel(each.name);
    });
  }

  void add_links(const std::string& path) {
    const auto file = system::MappedFile::open(path);
    const auto elf =
        file.and_then([](const system::MappedFile& each) { return parse_elf(each.view()); });
    if (!elf) {
      return;
    }
    for (const registry::Entry& entry : registry::entries()) {
      if (const Package* framework = entry.has_extensions ? installed(entry) : nullptr;
          framework != nullptr &&
          (is_one_of_several_builds(path, entry.name) || !add_framework(*elf, entry, *framework))) {
        return;
      }
    }
    // Files whose names differ only in a number are builds for several CUDAs, of which one is used.
    std::string kind = path;
    std::erase_if(kind, is_digit_character);
    std::vector<std::string> needed = elf->summary.needed;
    std::erase_if(needed,
                  [](const std::string& name) { return tables::family_of(name) == nullptr; });
    const auto [shared, is_first] = linked_.try_emplace(kind, needed);
    std::erase_if(shared->second, [&](const std::string& name) { return !has(needed, name); });
  }

  // False for a file that is built for another release, and so does not work as it is.
  bool add_framework(const Elf& elf, const registry::Entry& entry, const Package& framework) {
    const std::string directory =
        join_path(framework.location, entry.name + "/" + entry.library_directory);
    if (std::ranges::none_of(elf.summary.needed, [&](const std::string& name) {
          return tables::family_of(name) == nullptr && system::is_file(join_path(directory, name));
        })) {
      return true;
    }
    std::vector<SymbolReference> open = undefined_symbols(elf.tables);
    std::erase_if(open, [&](const SymbolReference& each) {
      return registry::of_symbol(each.name) != &entry;
    });
    // Unlike its C interface, a framework's C++ one changes with each minor release.
    const bool uses_unstable_interface = !open.empty();
    for (const std::string& name : system::list_directory(directory, "lib")) {
      const auto library =
          open.empty() ? failure("") : system::MappedFile::open(join_path(directory, name));
      if (const auto provider = library.and_then(
              [](const system::MappedFile& each) { return parse_elf(each.view()); })) {
        remove_defined(provider->tables, open);
      }
    }

    if (!open.empty()) {
      return false;
    }
    add_once(ties_.built_on, entry.name);
    if (const auto version = Version::parse(framework.version);
        version && uses_unstable_interface) {
      add_once(ties_.bounds, framework.name + "==" + version->first(2).text() + ".*");
    }
    return true;
  }

  void add_abi_bounds(const std::vector<std::string>& compiled) {
    for (const registry::Entry& entry : registry::entries()) {
      const Package* base = entry.abi_marks.empty() ? nullptr : installed(entry);
      const int now =
          base != nullptr ? Version::parse(base->version).value_or(Version()).part(0) : 0;
      int built_for = 0;
      for (const std::string& path : compiled) {
        built_for = built_for == 0 && entry.abi_marks.contains(now + 1) ? read_abi(path, entry.name)
                                                                        : built_for;
      }
      if (now > 0 && built_for == now) {
        ties_.bounds.push_back(base->name + "<" + std::to_string(now + 1));
      }
    }
  }

  const World& world_;
  const std::vector<Package>& known_;
  const Package& wheel_;
  Ties ties_;
  Table<std::vector<std::string>> linked_;
};

}  // namespace

std::vector<Package> wheels_in_registry(const World& world) {
  std::vector<Package> known;
  std::ranges::copy_if(world.packages, std::back_inserter(known), [](const Package& each) {
    return !each.conda && registry::of_wheel(each.name) != nullptr;
  });
  return known;
}

Ties read_ties(const World& world, const std::vector<Package>& known, const Package& wheel) {
  return TieReader(world, known, wheel).read();
}

int read_abi(const std::string& path, const std::string& of) {
  if (!is_compiled_file(path)) {
    const auto names = system::list_directory(path, std::string(base_name(path)) + ".");
    const std::string* own = find_where(names, is_compiled_file);
    return own != nullptr ? read_abi(join_path(path, *own), of) : 0;
  }
  const auto file = system::MappedFile::open(path);
  const Extent texts = file ? find_section(file->view(), ".rodata").value_or(Extent()) : Extent();
  int major = 0;
  for (const auto& [release, mark] : registry::find(of)->abi_marks) {
    if (!system::find_in_file(path, mark, texts)) {
      break;
    }
    major = release;
  }
  return major;
}

}  // namespace gpuwhy::inventory
