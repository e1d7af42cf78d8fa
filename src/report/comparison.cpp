#include "report/comparison.hpp"

#include <fmt/format.h>

#include "report/json_values.hpp"
#include "report/text.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

std::string title_of(const Contrast& contrast) {
  const std::string kind = contrast.kind == "gpu" ? "GPU" : replaced(contrast.kind, "-", " ");
  return contrast.name.empty() ? kind : kind + " " + contrast.name;
}

std::string counted(const std::vector<Contrast>& contrasts) {
  std::map<std::string, int> counts;
  for (const Contrast& each : contrasts) {
    counts[each.kind] += each.matters ? 0 : 1;
  }
  std::vector<std::string> parts;
  for (const auto& [kind, count] : counts) {
    const std::string one = replaced(kind, "-", " ");
    if (count > 0) {
      parts.push_back(
          kind == "python"
              ? "Python's version"
              : fmt::format("{} {}", count, count == 1 ? one : replaced(one + "s", "ys", "ies")));
    }
  }
  return listed(parts);
}

}  // namespace

void write_contrast(Page& page, const Contrast& contrast, std::string_view first,
                    std::string_view second) {
  const size_t width = std::max(first.size(), second.size());
  page.line(title_of(contrast), "", Tone::bold);
  page.line(fmt::format("  {:<{}}  ", first, width), contrast.first.value_or("none"));
  page.line(fmt::format("  {:<{}}  ", second, width), contrast.second.value_or("none"));
}

std::string as_text(const Comparison& comparison, bool unfolded, Terminal terminal) {
  Page page(terminal);
  const auto& [first, second] = comparison.sides;
  page.line("A: ", fmt::format("{} ({})", first.name, name_of(first.verdict)), Tone::bold);
  page.line("B: ", fmt::format("{} ({})", second.name, name_of(second.verdict)), Tone::bold);
  page.paragraph("compared for " + comparison.start_up);
  page.gap();
  const auto write_all = [&](bool that_matter) {
    for (const Contrast& each : comparison.contrasts) {
      if (each.matters == that_matter && each.kind != "verdict") {
        write_contrast(page, each, "A", "B");
      }
    }
  };
  write_all(true);
  for (const Unknown& unknown : comparison.unknowns) {
    write_unknown(page, unknown);
  }
  if (comparison.unknowns.empty() &&
      std::ranges::none_of(comparison.contrasts, &Contrast::matters)) {
    page.line("same: ", "both load the same NVIDIA libraries, with the same verdict", Tone::good);
  }
  if (const std::string rest = counted(comparison.contrasts); !rest.empty()) {
    page.gap();
    page.paragraph("Also different: " + rest + (unfolded ? "." : ". --all lists them."));
  }
  if (unfolded) {
    page.gap();
    write_all(false);
  }
  return page.text();
}

std::string as_json(const Comparison& comparison) {
  const auto of_side = [](const Comparison::Side& side) {
    return object({{"name", side.name}, {"verdict", name_of(side.verdict)}});
  };
  const auto of_contrast = [](const Contrast& each) {
    return object({{"kind", each.kind},
                   {"name", each.name},
                   {"a", maybe(each.first)},
                   {"b", maybe(each.second)},
                   {"matters", each.matters}});
  };
  return finish(document({{"a", of_side(comparison.sides[0])},
                          {"b", of_side(comparison.sides[1])},
                          {"differences", array(comparison.contrasts, of_contrast)},
                          {"unknowns", array(comparison.unknowns, of_unknown)}}));
}

}  // namespace gpuwhy::report
