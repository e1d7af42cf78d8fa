#include "packages/popular_modules.hpp"

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::popular_modules {
namespace {

bool has_row(const std::string& row) {
  static const std::vector<std::string> rows = lines(embedded::file("data/modules.tsv"));
  return has(rows, row);
}

}  // namespace

bool has_module(const std::string& module) { return has_row(module) || caps_framework(module); }

bool caps_framework(const std::string& module) { return has_row(module + "\tcaps"); }

}  // namespace gpuwhy::popular_modules
