// What lines of a log mean: the tables in data/patterns. docs/logs.md has the
// form.
#pragma once

#include "model/outcome.hpp"

namespace gpuwhy::logs {

struct Pattern {
  std::string means;
  std::vector<std::string> phrases;
  std::vector<std::string> expressions;
  std::vector<Code> causes;  // The likeliest first.
  Variables values;          // Its other fields.
};

const std::vector<Pattern>& patterns();

}  // namespace gpuwhy::logs
