// What a project asks of one package: PEP 508.
#pragma once

#include "formats/packaging/package_version.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy {

struct Requirement {
  std::string name;                   // Normalised.
  std::vector<std::string> extras{};  // As written: an old pip takes no other spelling.
  Specifiers specifiers{};
  std::string url{};
  std::string marker{};

  static Result<Requirement> parse(std::string_view text);

  [[nodiscard]] bool is_exact() const;
  // Without the marker.
  [[nodiscard]] std::string text() const;
};

// `environment` holds python_version, sys_platform, extra and the like. An empty marker holds.
Result<bool> marker_holds(std::string_view marker, const Variables& environment);

}  // namespace gpuwhy
