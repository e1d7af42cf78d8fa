// Python source, notebooks and kernel specifications.
#include "../target.hpp"
#include "formats/python/code.hpp"
#include "formats/python/lazy_names.hpp"
#include "formats/python/notebook.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy {

void fuzz(std::string_view input) {
  python::scan(input, {"/site-packages/a.py", 3, 12, true});
  const python::Context context{.file = "/project/train.py", .minor = 11};
  python::scan(is_utf16(input) ? to_utf8(std::string(input)) : input, context);
  python::read_lazy_names(input, false);
  python::read_lazy_names(input, true);
  python::block_literals(input, "def load");
  if (const Result<Notebook> notebook = parse_notebook(input)) {
    for (const NotebookCell& cell : notebook->cells) {
      python::scan(cell.python, context);
    }
  }
  parse_notebook_outputs(input);
  parse_kernel_spec(input, {{"PATH", "/usr/bin"}});
}

}  // namespace gpuwhy
