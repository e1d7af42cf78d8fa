// Turns --on into the ssh and srun commands that reach those machines.
#pragma once

#include <string>
#include <vector>

#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::remote {

struct Destination {
  std::string name;  // Empty where the scheduler is yet to choose, and may choose several.
  std::vector<std::string> command;  // It starts a bash there, which reads standard input.
};

Result<std::vector<Destination>> destinations_of(const std::string& given,
                                                 const Variables& variables);

}  // namespace gpuwhy::remote
