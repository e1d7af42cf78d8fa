// Which copy of a library or a tool wins, for whom, and why each other copy loses.
#pragma once

#include "model/explorer.hpp"
#include "model/which_answer.hpp"

namespace gpuwhy::replay {

// `name` is a key of data/libraries.toml, a file's name, or "ptxas".
WhichAnswer which(Explorer& explorer, const std::vector<Outcome>& outcomes,
                  const std::string& name);

// The same for every NVIDIA library and every tool that these start-ups ask for.
std::vector<WhichSearch> all_searches(Explorer& explorer, const std::vector<Outcome>& outcomes);

}  // namespace gpuwhy::replay
