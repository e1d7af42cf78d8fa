// How much of this machine a build may use.
#pragma once

#include <cstdint>

#include "util/variables.hpp"

namespace gpuwhy::inventory {

struct BuildRoom {
  uint64_t bytes = 0;
  int cores = 1;

  [[nodiscard]] int jobs(int gib_per_job) const;
};

// The least of what the machine, this process's cgroups and Slurm allow.
BuildRoom build_room(const Variables& variables);

}  // namespace gpuwhy::inventory
