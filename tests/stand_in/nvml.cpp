// A libnvidia-ml.so.1 that describes the machine of settings.hpp.
#include "settings.hpp"

#include <array>

namespace {

// A handle points to its card's place in here.
std::array<char, 64> handles{};

int card_of(void* device) { return static_cast<int>(static_cast<char*>(device) - handles.data()); }

}  // namespace

extern "C" {

int nvmlInit_v2() {
  static bool has_started = false;
  stand_in::start("nvmlInit", has_started);
  return stand_in::fault("nvmlInit");
}
int nvmlShutdown() { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "%s", stand_in::text("STAND_IN_DRIVER", "595.58.03"));
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(stand_in::card_count());
  return 0;
}

// NVML counts in the order of the bus, and ignores CUDA_VISIBLE_DEVICES.
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  *device = &handles[index % handles.size()];
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, void** device) {
  const auto number = std::strtoul(bus + std::strcspn(bus, ":") + 1, nullptr, 16);
  return nvmlDeviceGetHandleByIndex_v2(static_cast<unsigned>(number - 1), device);
}

int nvmlDeviceGetMemoryInfo(void* device, std::array<unsigned long long, 3>* memory) {
  const size_t slices = stand_in::number("STAND_IN_MIG", 0) != 0 ? 8 : 1;
  const size_t total = stand_in::total_bytes(card_of(device)) * slices;
  const size_t used = stand_in::used_bytes(card_of(device));
  *memory = {total, total - used, used};
  return stand_in::fault("nvmlDeviceGetMemoryInfo");
}

int nvmlDeviceGetMigMode(void* /*device*/, unsigned* current, unsigned* pending) {
  *current = *pending = static_cast<unsigned>(stand_in::number("STAND_IN_MIG", 0));
  return 0;
}

// One process holds all that is in use, unless a display does. Its id and its bytes each fill eight
// bytes.
int nvmlDeviceGetComputeRunningProcesses_v2(void* device, unsigned* count,
                                            std::array<unsigned long long, 3>* holder) {
  *count = stand_in::used_bytes(card_of(device)) > 0 && stand_in::number("STAND_IN_DISPLAY", 0) == 0
               ? 1
               : 0;
  *holder = {static_cast<unsigned>(stand_in::number("STAND_IN_HOLDER", 4242)),
             stand_in::used_bytes(card_of(device)), 0};
  return 0;
}

int nvmlDeviceGetDisplayActive(void* /*device*/, int* active) {
  *active = static_cast<int>(stand_in::number("STAND_IN_DISPLAY", 0));
  return 0;
}
}
