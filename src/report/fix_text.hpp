// Fixes as text, with lines that can be pasted into a shell.
#pragma once

#include "model/finding.hpp"
#include "report/page.hpp"

namespace gpuwhy::report {

void write_fixes(Page& page, const std::vector<Fix>& fixes);

// The export and unset lines for a fix's variables.
std::vector<std::string> shell_lines(const Fix& fix, Quoting quoting = Quoting::visible);

}  // namespace gpuwhy::report
