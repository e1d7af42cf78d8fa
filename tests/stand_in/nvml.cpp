// A libnvidia-ml.so.1 that describes the machine of settings.hpp.
#include "settings.hpp"

#include <array>

extern "C" {

int nvmlInit_v2() { return stand_in::fault("nvmlInit"); }
int nvmlShutdown() { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "%s", stand_in::text("STAND_IN_DRIVER", "595.58.03"));
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(stand_in::gpu_count());
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* /*bus*/, void** device) {
  static int handle = 0;
  *device = &handle;
  return 0;
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, std::array<unsigned long long, 3>* memory) {
  *memory = {stand_in::total_bytes(), stand_in::total_bytes() - stand_in::used_bytes(),
             stand_in::used_bytes()};
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** device) {
  return nvmlDeviceGetHandleByPciBusId_v2("", device);
}

int nvmlDeviceGetMigMode(void* /*device*/, unsigned* current, unsigned* pending) {
  *current = *pending = static_cast<unsigned>(stand_in::number("STAND_IN_MIG", 0));
  return 0;
}

// One process holds all that is in use, unless a display does. Its id and its bytes each fill eight
// bytes.
int nvmlDeviceGetComputeRunningProcesses_v2(void* /*device*/, unsigned* count,
                                            std::array<unsigned long long, 3>* holder) {
  *count = stand_in::used_bytes() > 0 && stand_in::number("STAND_IN_DISPLAY", 0) == 0 ? 1 : 0;
  *holder = {static_cast<unsigned>(stand_in::number("STAND_IN_HOLDER", 4242)),
             stand_in::used_bytes(), 0};
  return 0;
}

int nvmlDeviceGetDisplayActive(void* /*device*/, int* active) {
  *active = static_cast<int>(stand_in::number("STAND_IN_DISPLAY", 0));
  return 0;
}
}
