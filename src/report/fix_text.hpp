// The words for a fix, which are made here and nowhere else.
#pragma once

#include "model/finding.hpp"
#include "report/page.hpp"

namespace gpuwhy::report {

// The name of its type in the JSON report.
std::string_view name_of(const Action& action);
std::string step_text(const Action& action);
// The line for a shell that takes this step. Empty where there is none.
std::string step_command(const Action& action, Quoting quoting = Quoting::visible);

// The whole fix in one sentence.
std::string summary_of(const Fix& fix);
// Empty for a fix that needs no root.
std::string message_to_administrator(const Finding& finding, const Fix& fix);
// The export and unset lines for a fix's environment variables.
std::vector<std::string> shell_lines(const Fix& fix, Quoting quoting = Quoting::visible);

// Its goal, and then numbered steps with one command each.
void write_fix(Page& page, const std::string& lead, const Fix& fix);
void write_fixes(Page& page, const Finding& finding);

}  // namespace gpuwhy::report
