// Reads real processes, from /proc or from a trace, and builds the World that one was started in.
#pragma once

#include "inventory/inventory.hpp"
#include "model/observation.hpp"

namespace gpuwhy::observe {

// From /proc. Fails unless it is a Python that sees the same files as gpuwhy.
Result<SeenProcess> read_running_process(int id);

void parse_proc_maps(const std::string& text, SeenProcess& process);

// Examines its interpreter and program. `variables` stand in for those that a trace does not
// record. The working directory must be that of the process.
Result<inventory::Inventory> examine_process(const SeenProcess& process, inventory::Request request,
                                             Variables variables);

// Reads the records of system/trace_record.hpp: one process for each exec and each fork, in order.
Result<std::vector<SeenProcess>> read_trace(const std::string& path);

}  // namespace gpuwhy::observe
