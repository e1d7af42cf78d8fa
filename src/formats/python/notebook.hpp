// Jupyter's notebooks and kernel specifications.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/python/magics.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy {

struct Notebook {
  std::string kernel;
  std::vector<NotebookCell> cells;
};

Result<Notebook> parse_notebook(std::string_view text);

struct CellOutput {
  int number = 0;
  std::string text;
};

// What each cell printed or raised. Its source is no part of that.
Result<std::vector<CellOutput>> parse_notebook_outputs(std::string_view text);

struct KernelSpec {
  std::string program;
  Variables variables;
};

// "${NAME}" in a value is filled in from `outer`, as Jupyter does.
Result<KernelSpec> parse_kernel_spec(std::string_view text, const Variables& outer);

}  // namespace gpuwhy
