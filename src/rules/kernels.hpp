// Whether a library's GPU code can run on a GPU.
#pragma once

#include "model/finding.hpp"

namespace gpuwhy::rules {

// The last is code that would run, but for an environment variable.
enum class Fit { runs, no_code, ptx_too_new, compression_too_new, switched_off };

Fit fit_of(const GpuCode& code, const Version& capability, const DriverUse& use);

// A finding for each library that has this fit on a visible GPU. It is a warning where that is not
// the first GPU, which a program uses unless told otherwise.
std::vector<Finding> for_each_misfit(const Outcome& outcome, Fit fit,
                                     void (*describe)(const Outcome&, const Kernels&, const Gpu&,
                                                      Finding&));

}  // namespace gpuwhy::rules
