// Runs this very program on other machines. It travels on standard input, so that nothing need be
// installed there.
#pragma once

#include <chrono>
#include <functional>

#include "inventory/destinations.hpp"

namespace gpuwhy::inventory {

// Each is already quoted for a shell.
struct Errand {
  std::string folder;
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
                                      const Errand& errand, std::chrono::seconds patience,
                                      const Variables& variables,
                                      const std::function<void(const std::string&)>& tell);

}  // namespace gpuwhy::inventory
