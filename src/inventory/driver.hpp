// Asks a libcuda, and NVML beside it, about the driver and its GPUs. Each may take seconds to
// start.
#pragma once

#include "model/hardware.hpp"
#include "system/helper.hpp"

namespace gpuwhy::inventory {

class DriverAsker {
 public:
  explicit DriverAsker(Variables variables);
  DriverAsker(const DriverAsker&) = delete;
  DriverAsker& operator=(const DriverAsker&) = delete;
  ~DriverAsker();

  // Starts the libcuda on the loader's path, so that its answer comes while files are read.
  void start(const DeviceChoice& choice);
  // Takes that answer, if it is from the same file and about the same GPUs.
  Driver ask(const std::string& real_path, const DeviceChoice& choice);

 private:
  std::unique_ptr<system::Child> start_cuda(const std::string& library, const DeviceChoice& choice);
  system::HelperAnswer ask_nvml(const system::HelperAnswer& cuda);

  Variables variables_;
  DeviceChoice early_choice_;
  std::unique_ptr<system::Child> early_;
  std::unique_ptr<system::Child> nvml_;
};

Driver parse_driver_answer(const system::HelperAnswer& cuda, const system::HelperAnswer& nvml);

// What its file's name, /proc and /sys tell for free. It is taken to work, and its GPUs are all
// that the machine has, in no particular order.
Driver glance_at_driver(const std::string& real_path, const Machine& machine,
                        const DeviceChoice& choice);

}  // namespace gpuwhy::inventory
