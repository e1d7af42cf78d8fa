#include "report/text.hpp"

#include <fmt/format.h>

#include "report/report.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {

std::string heading_of(const ProbePlan& plan, Terminal terminal) {
  Page page(terminal);
  page.line(plan.title, "", Tone::bold);
  return page.text();
}

std::string start_of_line(const ProbeStep& step) {
  return fmt::format("  {:<10}", name_of(step.kind));
}

std::string end_of_line(const ProbeStep& step, const World& world, Terminal terminal) {
  const Tone if_not_ok = step.went_wrong() ? Tone::error : Tone::warning;
  const std::string detail = shortened(world, std::string(before(step.detail, "\n")));
  // Not wrapped: the page cannot know of the name that stands before it.
  Page page({std::nullopt, terminal.colour});
  page.line(fmt::format("{:<7}", name_of(step.end)),
            fmt::format("{:>6} ms{}{}", step.milliseconds, detail.empty() ? "" : "  ", detail),
            step.end == ProbeStep::End::ok ? Tone::good : if_not_ok);
  return page.text();
}

}  // namespace gpuwhy::report
