// Finds a module as Python's path finder does.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "model/explorer.hpp"

namespace gpuwhy::replay {

struct Module {
  enum class Kind { source, extension, opaque, namespace_package };
  Kind kind = Kind::opaque;
  std::string file{};
  std::vector<std::string> directories{};  // Its __path__, if it is a package.
  SearchEntry root{};                      // The entry of sys.path that it was found under.
};

class ModuleFinder {
 public:
  explicit ModuleFinder(Explorer& explorer);

  [[nodiscard]] const std::deque<SearchEntry>& search_path() const { return search_path_; }
  void prepend(const std::string& directory);
  void append(const std::string& directory);
  void remove(const std::string& directory);

  // Null where there is none. As in sys.modules, what was found once stays found.
  const Module* find(const std::string& dotted_name);

  // A quick test, which is true of every submodule and of few other names.
  bool may_hold(const Module& package, const std::string& name);

 private:
  const std::vector<std::string>& listing(const std::string& directory);
  bool has_name_like(const std::string& directory, const std::string& name);
  std::optional<Module> find_in(const std::string& directory, const std::string& name);
  std::optional<Module> find_file(const std::string& directory, const std::string& stem);
  std::optional<Module> find_among(const std::vector<SearchEntry>& entries,
                                   const std::string& name);
  std::vector<SearchEntry> entries_for(const std::string& name);
  std::optional<Module> find_top_level(const std::string& name);
  std::optional<Module> find_inside(const Module& parent, const std::string& name);

  Explorer& explorer_;
  std::deque<SearchEntry> search_path_;
  // An index of a long path. Entries are numbered from `first_`, which each prepend lowers.
  ptrdiff_t first_ = 0;
  std::pair<ptrdiff_t, ptrdiff_t> indexed_{};
  std::unordered_map<std::string, std::set<ptrdiff_t>> holders_;
  std::unordered_map<std::string, std::optional<Module>> found_;
  std::unordered_map<std::string, const std::vector<std::string>*> listings_;
};

}  // namespace gpuwhy::replay
