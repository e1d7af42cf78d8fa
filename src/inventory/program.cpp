#include "inventory/describe.hpp"
#include "system/files.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::inventory {
namespace {

size_t size_of_code(const Notebook& notebook) {
  size_t size = 0;
  for (const NotebookCell& cell : notebook.cells) {
    size += cell.python.size();
  }
  return size;
}

}  // namespace

Result<ProgramText> read_program(const std::string& given) {
  const bool is_notebook = lowered(given).ends_with(".ipynb");
  auto source =
      system::read_at_most(given, is_notebook ? limits::kTextFile : limits::kPythonSource);
  if (!source) {
    return failure("cannot read " + given + ": " + source.error());
  }
  ProgramText text{given, system::real_path(given), std::move(*source), std::nullopt};
  if (is_notebook) {
    auto notebook = parse_notebook(text.source);
    if (!notebook) {
      return failure(given + " is not a notebook: " + notebook.error());
    }
    text.notebook = std::move(*notebook);
    if (size_of_code(*text.notebook) > limits::kPythonSource) {
      return failure("cannot read the code of " + given + ": " +
                     limits::is_over(limits::kPythonSource));
    }
  } else if (is_utf16(text.source)) {
    return failure(given + " is saved as UTF-16, which Python cannot run. Save it as UTF-8");
  }
  return text;
}

Program scan_program(const ProgramText& text, const Version& python,
                     std::vector<Unknown>& unknowns) {
  const python::Context context{text.path, python.part(0), python.part(1)};
  Program program{text.path, text.shown_as, {}, {}};
  if (!text.notebook) {
    program.code = python::scan(text.source, context);
    return program;
  }
  std::string joined;
  int line = 1;
  for (const NotebookCell& cell : text.notebook->cells) {
    // In Jupyter too, a broken cell fails alone.
    if (const auto problem = python::scan(cell.python, context).problem) {
      unknowns.push_back(
          {"what " + text.shown_as + " does in cell " + std::to_string(cell.number),
           "line " + std::to_string(problem->line) + " does not parse: " + problem->what});
      continue;
    }
    program.cells.push_back({line, cell.number});
    joined += cell.python;
    line += static_cast<int>(std::ranges::count(cell.python, '\n'));
  }
  program.code = python::scan(joined, context);
  return program;
}

}  // namespace gpuwhy::inventory
