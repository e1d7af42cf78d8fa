// Asks a libcuda about itself and its GPUs, in a child with a deadline.
#pragma once

#include "model/hardware.hpp"
#include "system/helper.hpp"

namespace gpuwhy::inventory {

Driver parse_driver_answer(const system::HelperAnswer& answer);

class DriverQuery {
 public:
  explicit DriverQuery(Variables variables) : variables_(std::move(variables)) {}

  // The driver is slow to start, so the one on the loader's path is asked while files are read.
  void start_early();
  Driver ask(const std::string& real_path, const std::optional<std::string>& visible_devices);

 private:
  [[nodiscard]] std::unique_ptr<system::Child> start(
      const std::string& library, const std::optional<std::string>& visible) const;

  Variables variables_;
  std::unique_ptr<system::Child> early_;
};

}  // namespace gpuwhy::inventory
