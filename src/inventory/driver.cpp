
#include "inventory/deadline.hpp"
#include "inventory/versions.hpp"
#include "system/files.hpp"

namespace gpuwhy::inventory {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

void read_gpu_entry(Gpu& gpu, const std::string& key, const std::string& value) {
  const auto number = static_cast<uint64_t>(parse_integer(value).value_or(0));
  if (key == "capability") {
    gpu.capability = Version::parse(value);
  } else if (key == "total") {
    gpu.total_bytes = number;
  } else if (key == "free") {
    gpu.free_bytes = number;
  } else if (key == "display") {
    gpu.drives_display = number != 0;
  } else if (key == "mode") {
    gpu.mode = static_cast<Gpu::Mode>(number);
  } else if (key == "holder") {
    gpu.holders.push_back({parse_integer(before(value, " ")).value_or(0),
                           static_cast<uint64_t>(parse_integer(after(value, " ")).value_or(0))});
  }
}

std::unique_ptr<system::Child> start_driver(const std::string& library,
                                            const std::optional<std::string>& visible,
                                            Variables variables) {
  variables.erase("LD_PRELOAD");
  variables.erase("LD_AUDIT");
  change_variable(variables, kVisibleDevices, visible);
  variables["CUDA_CACHE_DISABLE"] = "1";  // Otherwise the driver creates ~/.nv.
  return system::start_helper({{"driver", library}, variables, deadline(variables)});
}

}  // namespace

Driver parse_driver_answer(const system::HelperAnswer& answer) {
  Driver driver;
  driver.path = system::real_path(answer.text("path"));
  // NVML reports the kernel module's version, which a forward-compatibility library does not share.
  driver.version = release_from_files(driver.path, {}).version;
  driver.version = driver.version ? driver.version : Version::parse(answer.text("version"));
  if (const auto level = parse_integer(answer.text("cuda")); level > 0) {
    driver.cuda = from_cuda_number(static_cast<int>(*level));
  }
  if (const auto status = parse_integer(answer.text("status"))) {
    driver.init_status = static_cast<int>(*status);
  }
  driver.child_error = answer.child_error;
  driver.hung_in = answer.hung_in;
  driver.mig_mode = answer.text("mig") == "1";
  for (const auto& [key, value] : answer.entries) {
    if (key == "gpu") {
      driver.gpus.push_back({value});
    } else if (!driver.gpus.empty()) {
      read_gpu_entry(driver.gpus.back(), key, value);
    }
  }
  return driver;
}

std::unique_ptr<system::Child> start_default_driver(const Variables& variables) {
  return start_driver("libcuda.so.1", optional_value(variables, kVisibleDevices), variables);
}

Driver ask_driver(const std::string& real_path, const std::optional<std::string>& visible,
                  const Variables& variables, std::unique_ptr<system::Child>& early) {
  if (early && visible == optional_value(variables, kVisibleDevices)) {
    const system::HelperAnswer answer(std::exchange(early, nullptr)->wait());
    if (Driver driver = parse_driver_answer(answer); driver.path == real_path) {
      return driver;
    }
  }
  Driver driver = parse_driver_answer(
      system::HelperAnswer(start_driver(real_path, visible, variables)->wait()));
  driver.path = real_path;
  return driver;
}

}  // namespace gpuwhy::inventory
