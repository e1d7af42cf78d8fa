#include "util/embedded.hpp"

#include <stdexcept>

#include "util/text.hpp"

namespace gpuwhy::embedded {

std::string_view file(std::string_view path) {
  for (const File& each : all_files()) {
    if (each.path == path) {
      return each.content;
    }
  }
  throw std::logic_error(std::string(path) + " is not built in");
}

std::vector<File> files_in(std::string_view directory) {
  std::vector<File> found;
  std::ranges::copy_if(all_files(), std::back_inserter(found),
                       [&](const File& each) { return is_inside(each.path, directory); });
  return found;
}

}  // namespace gpuwhy::embedded
