// Builds a World from this machine, or from a recording.
#pragma once

#include <memory>

#include "model/explorer.hpp"
#include "util/result.hpp"

namespace gpuwhy::inventory {

// Each is as the user gave it, and may be empty.
struct Request {
  std::string python;
  std::string program;
  std::string gpu;
  std::string driver;
  int pid = 0;
};

// The source refers to the World, so neither may move.
struct Inventory {
  std::unique_ptr<World> world;
  std::unique_ptr<Source> source;  // Null for a recording.
};

Result<Inventory> examine_machine(const Request& request, Variables variables);
Result<Inventory> open_recording(const std::string& path);

// `variables` are all of the launch's, where the World keeps only those that matter. The driver is
// slow to start, so `starts_driver` asks the one on the loader's path while files are read.
std::unique_ptr<Source> disk_source(const World& world, const Variables& variables,
                                    bool starts_driver = false);

}  // namespace gpuwhy::inventory
