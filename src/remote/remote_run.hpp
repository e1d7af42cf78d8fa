// Runs gpuwhy on other machines. The executable is sent on standard input, so that nothing need be
// installed there.
#pragma once

#include <chrono>

#include "remote/destinations.hpp"
#include "remote/protocol.hpp"

namespace gpuwhy::remote {

// Each is already quoted for a shell.
struct RemoteJob {
  std::string directory;
  std::string setup;
  std::string arguments;
};

struct NodeAnswer {
  std::string name;
  Result<std::string> text;
};

// `timeout` is per machine, and does not count time in Slurm's queue.
Result<std::vector<NodeAnswer>> run_on_nodes(const std::vector<Destination>& destinations,
                                             const RemoteJob& job, std::chrono::seconds timeout,
                                             const Variables& variables, const Progress& progress);

}  // namespace gpuwhy::remote
