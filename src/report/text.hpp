#pragma once

#include "model/code.hpp"
#include "model/probe.hpp"
#include "model/which_answer.hpp"
#include "repair/repair.hpp"
#include "report/page.hpp"
#include "report/report.hpp"

namespace gpuwhy::report {

std::string as_text(const Report& report, Terminal terminal);
std::string as_text(const WhichAnswer& answer, const World& world, Terminal terminal);
std::string as_text(Code code, Terminal terminal);
std::string codes_as_text(Terminal terminal);

// The parts of a report.
std::string label_of(const Finding& finding);
void write_heading(Page& page, const Finding& finding);
void write_finding(Page& page, const World& world, const Finding& finding);
void write_unknown(Page& page, const Unknown& unknown);
void write_loads(Page& page, const Report& report);
void write_surroundings(Page& page, const Report& report);
// Such as "1 error and 2 warnings".
std::string verdict_summary(const Report& report);

// What each process loaded, missed and ran, and the differences from the prediction.
void write_observation(Page& page, const Report& report);

// The lines that `probe` prints while it works. A step's name stands there before its result does.
std::string heading_of(const ProbePlan& plan, Terminal terminal);
std::string start_of_line(const ProbeStep& step);
std::string end_of_line(const ProbeStep& step, const World& world, Terminal terminal);

// For standard error, before the command starts. Empty for a healthy launch.
std::string launch_notes(const repair::Repair& repair, const World& world);

// The faults that the permanent repair fixes, its steps, and the faults that it leaves.
void write_repair(Page& page, const World& world, const repair::Repair& repair);

}  // namespace gpuwhy::report
