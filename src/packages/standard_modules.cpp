#include "packages/standard_modules.hpp"

#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy {

bool is_standard_module(std::string_view name) {
  static const toml::table table = toml_nodes::data_table("data/providers.toml");
  static const auto names = words(toml_nodes::text(table["standard_modules"]));
  return has(names, name);
}

}  // namespace gpuwhy
