// What only NVML tells. It starts as slowly as CUDA does, and can crash where CUDA works, so it has
// a process of its own. A request is "describe" and the PCI addresses of the GPUs that CUDA shows.
#include <array>
#include <cstdio>
#include <cstring>

#include <sys/socket.h>
#include <unistd.h>

#include "system/helper_calls.hpp"

namespace gpuwhy::helper {
namespace {

void describe_holders(void* nvml, void* device) {
  struct Holder {
    unsigned id;
    unsigned long long bytes;
    std::array<unsigned, 2> instance;
  };
  std::array<Holder, 64> holders{};
  auto count = static_cast<unsigned>(holders.size());
  if (call(nvml, "nvmlDeviceGetComputeRunningProcesses_v2", device, &count, holders.data()) == 0) {
    for (size_t index = 0; index < count && index < holders.size(); ++index) {
      std::printf("holder %u %llu\n", holders[index].id, holders[index].bytes);
    }
  }
}

bool is_in_mig_mode(void* nvml, void* device) {
  unsigned current = 0;
  unsigned pending = 0;
  return call(nvml, "nvmlDeviceGetMigMode", device, &current, &pending) == 0 && current == 1;
}

// Free memory comes from here, because CUDA needs a context to report it.
void describe_memory(void* nvml, const char* bus) {
  void* device = nullptr;
  std::array<unsigned long long, 3> total_free_used{};
  int display = 0;
  // The address of a MIG slice is that of its whole card, whose figures say nothing of the slice.
  if (call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", bus, &device) != 0 ||
      is_in_mig_mode(nvml, device)) {
    return;
  }
  if (call(nvml, "nvmlDeviceGetMemoryInfo", device, &total_free_used) == 0) {
    std::printf("free %llu\n", total_free_used[1]);
  }
  if (call(nvml, "nvmlDeviceGetDisplayActive", device, &display) == 0) {
    std::printf("display %d\n", display);
  }
  describe_holders(nvml, device);
}

void describe(void* nvml, char* request) {
  std::array<char, 256> version{};
  if (call(nvml, "nvmlSystemGetDriverVersion", version.data(),
           static_cast<unsigned>(version.size() - 1)) == 0) {
    std::printf("version %s\n", version.data());
  }
  strsep(&request, " ");
  // In MIG mode with no instance made, CUDA sees no GPU at all.
  if (void* first = nullptr; request == nullptr &&
                             call(nvml, "nvmlDeviceGetHandleByIndex_v2", 0U, &first) == 0 &&
                             is_in_mig_mode(nvml, first)) {
    std::puts("mig 1");
  }
  while (const char* bus = strsep(&request, " ")) {
    std::printf("gpu %s\n", bus);
    describe_memory(nvml, bus);
  }
}

}  // namespace

void serve_nvml() {
  std::puts("step nvmlInit");
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  const bool has_started = nvml != nullptr && call(nvml, "nvmlInit_v2") == 0;
  std::array<char, 8192> request{};
  for (ssize_t size = 0; (size = recv(STDIN_FILENO, request.data(), request.size() - 1, 0)) > 0;) {
    request[static_cast<size_t>(size)] = '\0';
    if (has_started) {
      describe(nvml, request.data());
    }
    send(STDIN_FILENO, "0", 1, MSG_NOSIGNAL);
  }
}

}  // namespace gpuwhy::helper
