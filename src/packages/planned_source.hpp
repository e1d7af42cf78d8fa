// Simulates the files of an environment that is not installed, from the catalogue's layouts.
#pragma once

#include <deque>

#include "model/explorer.hpp"
#include "packages/catalogue.hpp"

namespace gpuwhy::catalogue {

class PlannedSource : public Source {
 public:
  // Puts the environment into `world`. `system` answers for all other files; without it there are
  // none. The wheels in `releases` are installed over the builds in `conda`.
  PlannedSource(World& world, const std::vector<const Build*>& releases, Source* system,
                const std::vector<const Build*>& conda = {});

  // Every file and link in the environment.
  [[nodiscard]] std::vector<std::string> paths() const;
  [[nodiscard]] std::string real_path(const std::string& path) const;

  FileKind file(const std::string& path) override;
  std::vector<std::string> listing(const std::string& directory,
                                   const std::string& prefix) override;
  std::map<std::string, std::string> cached_libraries(const std::string& prefix) override;
  Library library(const std::string& path) override;
  Release release(const std::string& path) override;
  Release ask_release(const std::string& path) override;
  GpuCode gpu_code(const Library& library) override;
  bool mentions(const std::string& path, const std::string& text) override;
  std::vector<std::string> literals(const std::string& path, const std::string& opening) override;
  Tool tool(const std::string& path) override;

 private:
  struct Entry {
    const File* file = nullptr;
    std::vector<const Build*> owners;  // The last one overwrote the others.
  };

  void add_conda(World& world, const std::vector<const Build*>& builds,
                 const std::vector<const Build*>& wheels);
  [[nodiscard]] bool is_systems(const std::string& path) const;
  [[nodiscard]] const Entry* find(const std::string& path) const;

  int machine_;
  Source* system_;
  Table<Entry> files_;
  std::vector<std::string> linked_directories_;
  std::deque<File> links_;  // Links that are in no layout.
};

}  // namespace gpuwhy::catalogue
