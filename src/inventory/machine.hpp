#pragma once

#include "model/hardware.hpp"
#include "util/result.hpp"
#include "util/variables.hpp"

namespace gpuwhy::inventory {

Machine describe_machine(const Variables& variables);

// From --gpu and --driver. Absent where both are empty.
Result<std::optional<Driver>> assume_hardware(const std::string& gpu, const std::string& driver);

}  // namespace gpuwhy::inventory
