// What `diff` prints.
#pragma once

#include <array>

#include "report/page.hpp"
#include "report/profile.hpp"

namespace gpuwhy::report {

struct Comparison {
  struct Side {
    std::string name;
    Verdict verdict = Verdict::ok;
  };
  std::array<Side, 2> sides;
  std::string start_up;  // In words.
  std::vector<Contrast> contrasts;
  std::vector<Unknown> unknowns;
};

void write_contrast(Page& page, const Contrast& contrast, std::string_view first,
                    std::string_view second);

std::string as_text(const Comparison& comparison, bool unfolded, Terminal terminal);
std::string as_json(const Comparison& comparison);

}  // namespace gpuwhy::report
