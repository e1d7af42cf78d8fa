#include "report/fix_text.hpp"

#include <fmt/format.h>

#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

const std::string kIndent = "     ";

void write_steps(Page& page, const Fix& fix) {
  // A launch fix's command does by itself what the lines do.
  const bool is_either = fix.kind == Fix::Kind::launch && !fix.commands.empty();
  for (const std::vector<std::string>& command : fix.commands) {
    page.whole_line(kIndent + for_shell(command));
  }
  if (is_either) {
    page.whole_line(kIndent + "# or, before Python starts:");
  }
  for (const std::string& line : shell_lines(fix)) {
    page.whole_line(kIndent + line);
  }
  if (!fix.message.empty()) {
    page.line(kIndent + "to send: ", "\"" + fix.message + "\"");
  }
}

}  // namespace

std::vector<std::string> shell_lines(const Fix& fix, Quoting quoting) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : fix.variables) {
    if (const auto first = optional_value(fix.put_first, name)) {
      lines.push_back(
          fmt::format("export {0}={1}\"${{{0}:+:${0}}}\"", name, for_shell({*first}, quoting)));
    } else {
      lines.push_back(value ? fmt::format("export {}={}", name, for_shell({*value}, quoting))
                            : "unset " + name);
    }
  }
  return lines;
}

void write_fixes(Page& page, const std::vector<Fix>& fixes) {
  if (fixes.empty()) {
    return;
  }
  const bool needs_root = std::ranges::count(fixes, Fix::Kind::admin, &Fix::kind) > 0;
  page.line(needs_root ? "fix:" : "fix, no root needed:", "", Tone::bold);
  for (size_t index = 0; index < fixes.size(); ++index) {
    page.line(fmt::format("  {}. ", index + 1), fixes[index].summary);
    for (const std::string& line : lines(index == 0 ? fixes[index].diff : "")) {
      page.whole_line(kIndent + line);
    }
    write_steps(page, fixes[index]);
  }
}

}  // namespace gpuwhy::report
