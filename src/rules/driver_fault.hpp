// Sorts a driver that loaded but gave no GPU by its cause, so that only one rule speaks of it.
#pragma once

#include <functional>

#include "model/finding.hpp"

namespace gpuwhy::rules {

enum class DriverFault { stub, mismatch, not_ready, no_device, other };

// Calls `describe` where the driver has this fault, on a finding that has the common evidence.
std::vector<Finding> on_driver_fault(
    const World& world, const Outcome& outcome, DriverFault fault,
    const std::function<void(const DriverUse&, Finding&)>& describe);

// Its compute mode admits no process, or no second one.
bool is_reserved(const Gpu& gpu);
// Leaves only those of the visible GPUs that are of use. Needs the driver's answer.
Fix choose_gpu(const DriverUse& use, bool (*is_of_use)(const Gpu&));

// Takes the entry that supplied this libcuda off the path, if another libcuda would then be found.
bool advise_other_driver(const World& world, const DriverUse& use, Finding& finding);

// Whether this CUDA_VISIBLE_DEVICES leaves no GPU on any machine.
bool hides_every_gpu(std::string_view visible_devices);

}  // namespace gpuwhy::rules
