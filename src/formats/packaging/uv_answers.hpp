// What `uv pip compile` answers: the packages that it chose, or why it could choose none.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "util/result.hpp"

namespace gpuwhy {

struct LockedPackage {
  enum class Form { pure_wheel, compiled_wheel, source };
  std::string version;
  std::string date{};  // Empty where the index gives none.
  uint64_t bytes = 0;
  Form form = Form::source;
  std::string address{};  // Where it is from no index.
};
using Lock = std::map<std::string, LockedPackage>;

// One line of a requirements file.
std::string pin_of(const std::string& name, const LockedPackage& package);

Result<Lock> read_pylock(std::string_view text);
// As the output of an earlier run, it makes uv keep these versions where it can.
std::string as_pylock(const std::map<std::string, std::string>& versions);

struct Refusal {
  enum class Kind { conflict, absent, unbuildable, undated, unreachable };
  Kind kind = Kind::unreachable;
  std::string text;  // On one line.
  std::string printed{};
  std::string package{};             // That is absent, undated or cannot be built.
  std::string version{};             // Of the latter.
  std::vector<std::string> named{};  // The requirements that a conflict is among.
  std::vector<std::string> late{};   // Packages with releases that the date has hidden.

  // The first step of its reasoning.
  [[nodiscard]] std::string gist() const;
};

Refusal read_refusal(std::string_view printed);

// For `uv pip compile`. Each list holds lines of a requirements file.
struct ResolverQuestion {
  std::string python;
  std::string date;  // Empty for today.
  std::vector<std::string> requirements;
  std::vector<std::string> constraints{};
  std::vector<std::string> overrides{};
  std::map<std::string, std::string> preferred{};
  std::vector<std::string> index_options{};
  std::vector<std::string> of_any_date{};  // Names.
  bool follows_dependencies = true;
  bool takes_lowest = false;
  bool needs_wheels = false;
};
using ResolverAnswer = tl::expected<Lock, Refusal>;

}  // namespace gpuwhy
