#pragma once

#include "model/code.hpp"
#include "model/which_answer.hpp"
#include "report/page.hpp"
#include "report/report.hpp"

namespace gpuwhy::report {

std::string as_text(const Report& report, Terminal terminal);
std::string as_text(const WhichAnswer& answer, const World& world, Terminal terminal);
std::string as_text(Code code, Terminal terminal);
std::string codes_as_text(Terminal terminal);

// The parts of a report.
void write_finding(Page& page, const World& world, const Finding& finding);
void write_loads(Page& page, const Report& report);
void write_surroundings(Page& page, const Report& report);
// Such as "1 error and 2 warnings".
std::string verdict_summary(const Report& report);
void write_verdict(Page& page, const Report& report);

}  // namespace gpuwhy::report
