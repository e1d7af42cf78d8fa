// Recognises what one simple statement does: an import, an edit of sys.path or os.environ, a load.
#pragma once

#include <vector>

#include "formats/python/values.hpp"

namespace gpuwhy::python {

// Fills in all but the reach, which belongs to the enclosing blocks. Names that the statement
// binds go to `evaluator`; `certain` says whether it is sure to run.
std::vector<Statement> effects_of(Tokens statement, Evaluator& evaluator, bool certain);

}  // namespace gpuwhy::python
