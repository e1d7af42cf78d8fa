// Machines that STAND_IN_MACHINE can name. Each is a set of defaults for the other variables.
#pragma once

#include <array>

namespace stand_in {

struct Default {
  const char* machine;
  const char* variable;
  const char* value;
};

inline constexpr std::array kDefaults{
    // NVML crashes while CUDA works: microsoft/WSL#11277.
    Default{"wsl-laptop", "STAND_IN_GPU", "NVIDIA GeForce RTX 4060 Laptop GPU"},
    Default{"wsl-laptop", "STAND_IN_TOTAL_MIB", "8188"},
    Default{"wsl-laptop", "STAND_IN_START_MS", "500"},
    Default{"wsl-laptop", "STAND_IN_FAULT", "nvmlInit:crash"},

    // Without persistence mode, cuInit takes 6 to 25 s: NVIDIA/nvtrust#113, Azure/AgentBaker#2829.
    Default{"cold-node", "STAND_IN_GPU", "NVIDIA H100 80GB HBM3"},
    Default{"cold-node", "STAND_IN_COUNT", "8"},
    Default{"cold-node", "STAND_IN_CAPABILITY", "90"},
    Default{"cold-node", "STAND_IN_TOTAL_MIB", "81559"},
    Default{"cold-node", "STAND_IN_START_MS", "25000"},

    // Its memory is the CPU's, and nvmlDeviceGetMemoryInfo is not supported: XuehaiPan/nvitop#208.
    Default{"dgx-spark", "STAND_IN_GPU", "NVIDIA GB10"},
    Default{"dgx-spark", "STAND_IN_CAPABILITY", "121"},
    Default{"dgx-spark", "STAND_IN_TOTAL_MIB", "122570"},
    Default{"dgx-spark", "STAND_IN_INTEGRATED", "1"},
    Default{"dgx-spark", "STAND_IN_FAULT", "nvmlDeviceGetMemoryInfo:3"},

    // The old card is first on the bus, and CUDA puts the fastest first unless CUDA_DEVICE_ORDER
    // says otherwise: CUDA C++ Programming Guide, "CUDA Environment Variables".
    Default{"two-generations", "STAND_IN_GPU", "NVIDIA GeForce GTX 1080,NVIDIA GeForce RTX 4090"},
    Default{"two-generations", "STAND_IN_COUNT", "2"},
    Default{"two-generations", "STAND_IN_CAPABILITY", "61,89"},
    Default{"two-generations", "STAND_IN_TOTAL_MIB", "8192,24564"},

    // A process sees one slice, while NVML's handle for its PCI address is the whole card's:
    // NVIDIA's Multi-Instance GPU User Guide, "CUDA Device Enumeration".
    Default{"mig-slice", "STAND_IN_GPU", "NVIDIA A100-SXM4-40GB MIG 1g.5gb"},
    Default{"mig-slice", "STAND_IN_CAPABILITY", "80"},
    Default{"mig-slice", "STAND_IN_TOTAL_MIB", "4864"},
    Default{"mig-slice", "STAND_IN_MIG", "1"},

    // The server holds a GPU that is in exclusive mode, and its clients share it: NVIDIA's
    // Multi-Process Service manual, "GPU Compute Modes".
    Default{"mps-node", "STAND_IN_COMPUTE_MODE", "3"},
    Default{"mps-node", "STAND_IN_USED_MIB", "30"},
    Default{"mps-node", "STAND_IN_MPS", "1"},
};

}  // namespace stand_in
