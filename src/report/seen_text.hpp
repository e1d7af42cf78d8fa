#pragma once

#include "report/page.hpp"
#include "report/report.hpp"

namespace gpuwhy::report {

// What each process loaded, missed and ran, and the differences from the prediction.
void write_observation(Page& page, const Report& report);

}  // namespace gpuwhy::report
