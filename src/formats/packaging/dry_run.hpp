// What uv, pip and conda answer when they are asked what an install would do.
#pragma once

#include <string>
#include <vector>

#include "util/result.hpp"

namespace gpuwhy {

struct Move {
  std::string name;     // As a Package has it.
  std::string version;  // Empty for one that goes.
  bool conda = false;
  std::string build{};

  bool operator==(const Move&) const = default;
};

// The standard error of `uv pip install --dry-run`.
std::vector<Move> moves_by_uv(std::string_view text);
// The output of `pip install --dry-run --report -`.
Result<std::vector<Move>> moves_by_pip(std::string_view report);
// The output of `conda install --dry-run --json`, which mamba and micromamba share.
Result<std::vector<Move>> moves_by_conda(std::string_view report);

}  // namespace gpuwhy
