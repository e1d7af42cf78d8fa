#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "util/variables.hpp"
#include "util/version.hpp"

namespace gpuwhy {

inline constexpr uint64_t kMebibyte = uint64_t{1} << 20;
inline constexpr uint64_t kGibibyte = uint64_t{1} << 30;

// Another process on the GPU.
struct Holder {
  int64_t id = 0;
  uint64_t bytes = 0;
};

struct Gpu {
  enum class Mode { shared = 0, prohibited = 2, exclusive = 3 };  // As CUcomputemode.
  std::string name;
  std::optional<Version> capability{};
  std::optional<uint64_t> total_bytes{};
  std::optional<uint64_t> free_bytes{};
  bool drives_display = false;
  Mode mode = Mode::shared;
  std::vector<Holder> holders{};
  bool is_integrated = false;  // It has no memory but the machine's.
  bool has_mps = false;        // Processes share it through an MPS server.
};

// The two environment variables that choose and number a process's GPUs.
struct DeviceChoice {
  std::optional<std::string> visible{};
  bool by_bus = false;  // Otherwise the fastest comes first.

  static DeviceChoice of(const Variables& variables) {
    return {optional_value(variables, "CUDA_VISIBLE_DEVICES"),
            value_of(variables, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID"};
  }
  void apply_to(Variables& variables) const {
    change_variable(variables, "CUDA_VISIBLE_DEVICES", visible);
    change_variable(variables, "CUDA_DEVICE_ORDER",
                    by_bus ? std::optional("PCI_BUS_ID") : std::nullopt);
  }
  bool operator==(const DeviceChoice&) const = default;
};

// Too little is free for even a context.
inline bool is_full(const Gpu& gpu) { return gpu.free_bytes && *gpu.free_bytes < 400 * kMebibyte; }

// What one libcuda answered in a child process.
struct Driver {
  std::string path;
  std::optional<Version> version;
  std::optional<Version> cuda;  // The newest CUDA that it supports.
  std::optional<int> init_status;
  std::string child_error;  // Such as "crashed (Aborted) in cuInit". Empty where it answered.
  std::vector<Gpu> gpus;    // Those that CUDA_VISIBLE_DEVICES leaves.
  bool mig_mode = false;    // Asked only where there is no GPU to see.
  bool assumed = false;
  std::string hung_in{};  // The function that did not return.
  // For NVIDIA's forward-compatibility library, the branches of the kernel module that it runs on.
  std::vector<int> runs_on_branches{};
  bool withheld = false;  // It is the project's own file, which gpuwhy does not run.
};

// One that is taken to work, of no version in particular.
inline Driver any_driver(const Gpu& gpu = {}) { return {"", {}, {}, 0, "", {gpu}, false, true}; }

// What the kernel and the surroundings show. It only explains the driver's answer: WSL2 has a GPU
// and almost none of this.
struct Machine {
  bool login_node = false;
  bool wsl = false;
  bool container = false;
  bool nvidia_card = false;
  bool nvswitch = false;
  std::string closed_device;  // A node in /dev that this user may not open.
  std::optional<Version> kernel_module;
  std::optional<uint64_t> address_limit;  // ulimit -v, in bytes.
  // --gpu and --driver. With either, the real driver is not asked.
  std::optional<Driver> assumed;
};

}  // namespace gpuwhy
