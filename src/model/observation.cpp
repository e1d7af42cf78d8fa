#include "model/observation.hpp"

#include <array>

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy {

bool SeenProcess::is_python() const { return base_name(executable).starts_with("python"); }

bool SeenProcess::compiles() const {
  return base_name(program).starts_with("ptxas") &&
         std::ranges::any_of(arguments, [](const std::string& word) {
           return word == "-o" || word.starts_with("--output-file");
         });
}

std::vector<std::string> SeenProcess::nvidia_files() const {
  std::vector<std::string> files;
  for (const SeenLibrary& library : libraries) {
    if (library.is_mapped() && tables::family_of(library.lookup.name) != nullptr) {
      files.push_back(library.path);
    }
  }
  return files;
}

std::string_view name_of(SeenLibrary::State state) {
  constexpr std::array kNames{"loaded", "not-found", "unloaded", "replaced", "deleted"};
  return kNames.at(static_cast<size_t>(state));
}

std::string_view name_of(Difference::Kind kind) {
  constexpr std::array kNames{"other-file", "not-found",     "found",
                              "not-loaded", "not-predicted", "import"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace gpuwhy
