// docs/json.md describes these.
#pragma once

#include "model/code.hpp"
#include "model/which_answer.hpp"
#include "report/report.hpp"

namespace gpuwhy::report {

std::string as_json(const Report& report);
std::string as_json(const WhichAnswer& answer, const World& world,
                    const Unknown* unknown = nullptr);
std::string as_json(std::span<const Code> codes);

}  // namespace gpuwhy::report
