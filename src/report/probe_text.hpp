// The lines that `probe` prints while it works. A step's name stands there before its result does.
#pragma once

#include "model/probe.hpp"
#include "report/page.hpp"

namespace gpuwhy::report {

std::string heading_of(const ProbePlan& plan, Terminal terminal);
std::string start_of_line(const ProbeStep& step);
std::string end_of_line(const ProbeStep& step, const World& world, Terminal terminal);

}  // namespace gpuwhy::report
