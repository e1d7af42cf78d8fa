// Where glibc looks for a library that is named without a slash:
//
//   1. Unless the caller has a RUNPATH: its RPATH, then the RPATH of the file that needed the
//      caller, and so on, and last the program's. A dlopen cuts this chain.
//   2. LD_LIBRARY_PATH, as it was when the process started.
//   3. The caller's own RUNPATH, which is never inherited.
//   4. ld.so.cache, which gives one answer per name.
//   5. The default directories.
//
// In each directory, the subdirectories for this CPU come first. A file for another CPU is passed
// over, but a damaged one ends the search.
#pragma once

#include <unordered_map>

#include "model/explorer.hpp"
#include "model/outcome.hpp"

namespace gpuwhy::replay {

struct SearchResult {
  Lookup lookup;
  std::string path;                  // As opened. Empty where nothing was found.
  const Library* library = nullptr;  // Null where nothing was found, or nothing usable.
  std::string damage;
  bool fatal = false;  // The process hangs or crashes, where other damage is only an error.
};

class LibrarySearch {
 public:
  explicit LibrarySearch(Explorer& explorer) : explorer_(explorer) {}

  // Fills in $ORIGIN, $LIB and $PLATFORM, and makes the path absolute.
  [[nodiscard]] std::string expand(std::string_view path, const std::string& origin) const;
  void add_places(std::vector<Place>& route, FoundBy stage, const std::string& list,
                  const std::string& origin, const std::string& supplied_by);

  SearchResult find(const std::string& name, const Route& route, bool skip_default_directories);
  SearchResult open(const std::string& path);

 private:
  enum class Verdict { go_on, end_of_list, done };
  Verdict try_file(const std::string& path, SearchResult& result);
  Verdict try_place(const Place& place, bool skip_default_directories, SearchResult& result);
  const std::vector<std::string>& existing_directories(const std::string& directory);

  Explorer& explorer_;
  std::unordered_map<std::string, std::vector<std::string>> existing_;
};

}  // namespace gpuwhy::replay
