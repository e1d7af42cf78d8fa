// Answers an Explorer's questions from this machine.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/elf/symbols.hpp"
#include "inventory/driver.hpp"
#include "inventory/owners.hpp"
#include "model/explorer.hpp"
#include "system/files.hpp"

namespace gpuwhy::inventory {

class DiskSource : public Source {
 public:
  // `variables` are all of the launch's, where the World keeps only those that matter.
  DiskSource(const World& world, Variables variables);

  void start_driver_early() { driver_.start_early(); }

  FileKind file(const std::string& path) override;
  std::vector<std::string> listing(const std::string& directory,
                                   const std::string& prefix) override;
  std::map<std::string, std::string> cached_libraries(const std::string& prefix) override;
  Library library(const std::string& path) override;
  Binding bind(const Library& library, Scope scope) override;
  Release release(const std::string& path) override;
  Release ask_release(const std::string& path) override;
  GpuCode gpu_code(const Library& library) override;
  bool mentions(const std::string& path, const std::string& text) override;
  python::Code module(const std::string& path) override;
  std::vector<std::string> literals(const std::string& path, const std::string& opening) override;
  Tool tool(const std::string& path) override;
  Driver driver(const std::string& path, const std::optional<std::string>& visible) override;
  std::vector<std::string> requirements(const Package& package, const std::string& on) override;

 private:
  struct OpenLibrary {
    system::MappedFile file;
    ElfTables tables;
    size_t symbols_read = 0;

    BeforeReads counting_reads();
  };

  struct Directory {
    int misses = 0;
    // In lower case, since some disks ignore it. Absent until listed, and where it cannot be.
    std::optional<std::unordered_set<std::string>> names;
  };

  const World& world_;
  Variables variables_;
  std::unordered_map<std::string, Directory> directories_;
  OwnerIndex owners_;
  DriverQuery driver_;
  std::optional<std::string> ld_cache_;
  Table<std::vector<std::string>> requirements_;  // By the path of the metadata.
  struct {
    std::string path;
    std::string text;
  } last_text_;
  std::unordered_map<std::string, OpenLibrary> open_;  // By real path.
};

}  // namespace gpuwhy::inventory
