// Whether a library's GPU code can run on a GPU.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

enum class Fit { runs, no_code, ptx_too_new };

Fit fit_of(const GpuCode& code, const Version& capability, const Driver& driver);

// A finding for each library that has this fit on a visible GPU. It is a warning where that is not
// the first GPU, which a program uses unless told otherwise.
std::vector<Finding> for_each_misfit(const Outcome& outcome, Fit fit,
                                     void (*describe)(const Outcome&, const Kernels&, const Gpu&,
                                                      Finding&));

}  // namespace gpuwhy::rules
