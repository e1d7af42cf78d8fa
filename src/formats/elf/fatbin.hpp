// Lists the GPUs that a library has code for, from the headers in its .nv_fatbin section.
//
// The section is a row of containers, one for each compiled source file. A container holds that
// file once for each target, as machine code (a cubin) or as PTX, which the driver can compile.
// NVIDIA does not document the layout; it is known from vosen/ZLUDA, cuda_types/src/dark_api.rs.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "util/version.hpp"

namespace gpuwhy {

struct GpuTarget {
  enum class Reach { usual, exact, family };  // sm_90, sm_90a, sm_100f
  int number = 0;                             // 86 for compute capability 8.6.
  Reach reach = Reach::usual;
  std::optional<Version> ptx;  // The version of the PTX language; absent for a cubin.

  // `cuda` is the newest that the driver supports, if that is known.
  [[nodiscard]] bool runs_on(const Version& capability,
                             const std::optional<Version>& cuda = {}) const;
  [[nodiscard]] std::string name() const;
  bool operator==(const GpuTarget&) const = default;
};

// "sm_90a", "compute_90", or "compute_90:8.4" with the version of its PTX.
GpuTarget parse_gpu_target(std::string_view name);

// Containers with the same targets, and how many there are.
struct GpuCodeGroup {
  std::vector<GpuTarget> targets;
  int count = 0;
  bool has_zstd = false;  // As from nvcc's --compress-mode=size, and by default from CUDA 13 on.
};
using GpuCode = std::vector<GpuCodeGroup>;

// Returns fewer bytes than asked for at the end of the section.
using SectionReader = std::function<std::string(uint64_t offset, size_t size)>;

// A large library has thousands of containers, so an even sample of them is opened.
GpuCode read_fatbin(const SectionReader& read);

}  // namespace gpuwhy
