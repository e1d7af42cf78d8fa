#include "logs/patterns.hpp"

#include "model/finding.hpp"
#include "util/embedded.hpp"
#include "util/toml.hpp"

namespace gpuwhy::logs {
namespace {

using namespace toml_nodes;

std::vector<Pattern> read_patterns() {
  std::vector<Pattern> found;
  for (const char* file : {"facts", "libraries", "devices", "compilers", "packages", "innocent"}) {
    const toml::table table = data_table(std::string("data/patterns/") + file + ".toml");
    for (const Node entry : elements(table["pattern"])) {
      Pattern& pattern = found.emplace_back(
          Pattern{text(entry["means"]), texts(entry["says"]), texts(entry["matches"]), {}, {}});
      for (const std::string& cause : texts(entry["causes"])) {
        pattern.causes.push_back(code_named(cause).value());
      }
      for (const auto& [name, value] : members(entry)) {
        if (value.is_string() && name != "means" && name != "source") {
          pattern.values[name] = text(value);
        }
      }
    }
  }
  return found;
}

}  // namespace

const std::vector<Pattern>& patterns() {
  static const std::vector<Pattern> table = read_patterns();
  return table;
}

}  // namespace gpuwhy::logs
