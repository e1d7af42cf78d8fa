// Sorts a driver that loaded but gave no GPU by its cause, so that only one rule speaks of it.
#pragma once

#include <functional>

#include "model/finding.hpp"

namespace gpuwhy::rules {

enum class DriverFault { stub, mismatch, not_ready, no_device, other };

// Calls `describe` where the driver has this fault, on a finding that has the common evidence.
std::vector<Finding> on_driver_fault(
    const Outcome& outcome, DriverFault fault,
    const std::function<void(const DriverUse&, Finding&)>& describe);

// Whether this CUDA_VISIBLE_DEVICES leaves no GPU on any machine.
bool hides_every_gpu(std::string_view visible_devices);

}  // namespace gpuwhy::rules
