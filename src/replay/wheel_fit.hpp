// Tells from a wheel's files whether it works here. Its name may say otherwise.
#pragma once

#include "model/explorer.hpp"
#include "model/outcome.hpp"

namespace gpuwhy::replay {

// Completes "it ...". Empty for one that fits. `files` are its compiled ones, wherever they lie,
// and `framework` is the module that is imported before them, or "".
std::string misfit_of(Explorer& explorer, const std::vector<std::string>& files,
                      const std::string& framework, const std::vector<Version>& targets);

}  // namespace gpuwhy::replay
