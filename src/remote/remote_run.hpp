// Runs this very program on other machines. It travels on standard input, so that nothing need be
// installed there.
#pragma once

#include <chrono>
#include <functional>

#include "remote/destinations.hpp"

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

// What the program prints there, so that its answer survives a login's greeting and srun's mixing.
std::string framed(std::string_view answer);

// `patience` is for each machine, and starts once any queue is passed.
Result<std::vector<NodeAnswer>> visit(const std::vector<Destination>& destinations,
                                      const RemoteJob& job, std::chrono::seconds patience,
                                      const Variables& variables,
                                      const std::function<void(const std::string&)>& tell);

}  // namespace gpuwhy::remote
