// `plan --online`: uv resolves the whole set as it is written, and the catalogue judges its choice.
#pragma once

#include "plan/plan.hpp"
#include "recipe/solver.hpp"

namespace gpuwhy::recipe {

struct OnlineQuestion {
  repair::Target target;
  Resolver ask;
  std::vector<std::string> ignored;
  bool trusts_indexes = false;
};

// With `seeks_repairs`, each repair that it offers has been resolved too.
Result<repair::Plan> plan_online(const OnlineQuestion& question, const Manifest& manifest,
                                 bool seeks_repairs);

// The options for those that only the project names.
std::vector<std::string> options_for_own_indexes(const Manifest& manifest);

}  // namespace gpuwhy::recipe
