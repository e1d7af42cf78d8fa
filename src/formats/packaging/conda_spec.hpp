// What an environment.yml, or one of conda's packages, asks of another: a match spec.
#pragma once

#include "formats/packaging/package_version.hpp"

namespace gpuwhy {

struct CondaSpec {
  std::string name;
  std::vector<Specifiers> versions{};  // Any one of them will do. Empty admits all.
  std::string build{};                 // A pattern with "*". Empty admits all.
  std::string channel{};
  std::string text{};  // As it was written.

  // Where conda and mamba differ, it follows mamba: "=2.3=cuda*" takes 2.3.1 too.
  static std::optional<CondaSpec> parse(std::string_view text);
  // Also of a spec that cannot be parsed.
  static std::string name_in(std::string_view text);

  [[nodiscard]] bool admits(const PackageVersion& version) const;
  [[nodiscard]] bool admits(const PackageVersion& version, std::string_view its_build) const;
};

}  // namespace gpuwhy
