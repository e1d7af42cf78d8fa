#include "report/fix_text.hpp"

#include <fmt/format.h>

#include "formats/text.hpp"

namespace gpuwhy::report {

void write_fixes(Page& page, const std::vector<Fix>& fixes) {
  if (fixes.empty()) {
    return;
  }
  const bool needs_root = std::ranges::count(fixes, Fix::Kind::admin, &Fix::kind) > 0;
  page.line(needs_root ? "fix:" : "fix, no root needed:", "", Tone::bold);
  for (size_t index = 0; index < fixes.size(); ++index) {
    page.line(fmt::format("  {}. ", index + 1), fixes[index].summary);
    for (const std::string& line : lines(index == 0 ? fixes[index].diff : "")) {
      page.whole_line("     " + line);
    }
    for (const std::vector<std::string>& command : fixes[index].commands) {
      page.whole_line("     " + for_shell(command));
    }
  }
}

}  // namespace gpuwhy::report
