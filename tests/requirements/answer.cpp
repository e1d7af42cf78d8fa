// Answers questions about versions and requirements, one to a line, for comparison with packaging.
#include <iostream>

#include "formats/packaging/requirement.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

std::string in_words(bool holds) { return holds ? "True" : "False"; }

std::string answer(const std::vector<std::string>& question) {
  if (question.at(0) == "order") {
    const auto left = PackageVersion::parse(question.at(1));
    const auto right = PackageVersion::parse(question.at(2));
    return left && right ? in_words(*left < *right) + in_words(*left == *right) : "invalid";
  }
  if (question.at(0) == "admits") {
    const auto specifiers = parse_specifiers(question.at(1));
    const auto version = PackageVersion::parse(question.at(2));
    return specifiers && version ? in_words(admits(*specifiers, *version)) : "invalid";
  }
  const auto requirement = Requirement::parse(question.at(1));
  if (!requirement) {
    return "invalid";
  }
  const Variables environment{{"python_version", "3.10"},
                              {"python_full_version", "3.10.4"},
                              {"sys_platform", "linux"},
                              {"platform_machine", "x86_64"},
                              {"extra", "with-cuda"}};
  return join({requirement->name, join(requirement->extras, ","), requirement->url,
               in_words(admits(requirement->specifiers, *PackageVersion::parse("1.2"))),
               in_words(marker_holds(requirement->marker, environment).value())},
              "|");
}

}  // namespace
}  // namespace gpuwhy

int main() {
  try {
    for (std::string line; std::getline(std::cin, line);) {
      std::cout << gpuwhy::answer(gpuwhy::split(line, "\t")) << "\n";
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
