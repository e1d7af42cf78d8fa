// What `run` and `fix` say of the repair that they make.
#pragma once

#include "repair/repair.hpp"
#include "report/page.hpp"

namespace gpuwhy::report {

// For standard error, before the command starts. Empty for a healthy launch.
std::string launch_notes(const repair::Repair& repair, const World& world);

// The faults that the permanent repair fixes, its steps, and the faults that it leaves.
void write_repair(Page& page, const World& world, const repair::Repair& repair);

}  // namespace gpuwhy::report
