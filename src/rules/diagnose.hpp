#pragma once

#include <span>

#include "model/finding.hpp"

namespace gpuwhy::rules {

// Applies every rule to every outcome. One cause gives one finding, however many outcomes meet it,
// and what the program meets first comes first. `ignored` holds "CODE" or "CODE:SUBJECT".
Diagnosis diagnose(const World& world, std::span<const Outcome> outcomes,
                   const std::vector<std::string>& ignored = {});

bool is_ignored(const Finding& finding, const std::vector<std::string>& ignored);
bool is_only_about_the_gpu(Code code);
Verdict verdict_of(const Diagnosis& diagnosis);

}  // namespace gpuwhy::rules
