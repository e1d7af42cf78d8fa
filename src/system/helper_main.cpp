// The only program of gpuwhy that loads NVIDIA's libraries. It needs nothing but libc. Except for
// `probe` it creates no context and takes no GPU memory. Each answer is a line "KEY VALUE", written
// at once, so that the parent can tell in which step a crash or a hang happened.
//
//   driver LIBRARY             describe the driver and its GPUs
//   number LIBRARY FUNCTION    call size_t FUNCTION()
//   pointer LIBRARY FUNCTION   call FUNCTION(int*)
//   property LIBRARY FUNCTION  call FUNCTION(libraryPropertyType, int*) for each version part
//   probe                      take the steps of helper_probe.cpp, one on each request
#include <array>
#include <cstdio>
#include <cstring>

#include <link.h>
#include <unistd.h>

#include "system/helper_calls.hpp"

namespace {

using gpuwhy::helper::call;
using Text = std::array<char, 256>;

void* open_library(const char* name) {
  std::puts("step dlopen");
  void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  link_map* map = nullptr;
  if (library == nullptr) {
    std::printf("unloadable %s\n", dlerror());
  } else if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
    std::printf("path %s\n", map->l_name);
  }
  return library;
}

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

// In MIG mode with no instance made, CUDA sees no GPU at all.
void describe_mig(void* nvml) {
  void* device = nullptr;
  unsigned current = 0;
  unsigned pending = 0;
  if (call(nvml, "nvmlDeviceGetHandleByIndex_v2", 0U, &device) == 0 &&
      call(nvml, "nvmlDeviceGetMigMode", device, &current, &pending) == 0) {
    std::printf("mig %u\n", current);
  }
}

// Free memory comes from NVML, because CUDA needs a context to report it.
void describe_memory(void* nvml, const Text& bus) {
  void* device = nullptr;
  std::array<unsigned long long, 3> total_free_used{};
  int display = 0;
  if (call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device) != 0) {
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

void describe_gpu(void* cuda, void* nvml, int ordinal) {
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;
  int device = 0;
  int major = 0;
  int minor = 0;
  size_t total = 0;
  Text name{};
  Text bus{};
  call(cuda, "cuDeviceGet", &device, ordinal);
  call(cuda, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  std::printf("gpu %s\n", name.data());
  if (call(cuda, "cuDeviceGetAttribute", &major, kCapabilityMajor, device) == 0 &&
      call(cuda, "cuDeviceGetAttribute", &minor, kCapabilityMinor, device) == 0) {
    std::printf("capability %d.%d\n", major, minor);
  }
  constexpr int kComputeMode = 20;
  if (int mode = 0; call(cuda, "cuDeviceGetAttribute", &mode, kComputeMode, device) == 0) {
    std::printf("mode %d\n", mode);
  }
  if (call(cuda, "cuDeviceTotalMem_v2", &total, device) == 0) {
    std::printf("total %zu\n", total);
  }
  if (nvml != nullptr && call(cuda, "cuDeviceGetPCIBusId", bus.data(),
                              static_cast<int>(bus.size() - 1), device) == 0) {
    describe_memory(nvml, bus);
  }
}

void describe_driver(void* cuda) {
  int level = 0;
  if (call(cuda, "cuDriverGetVersion", &level) == 0) {
    std::printf("cuda %d\n", level);
  }
  std::puts("step cuInit");
  const int status = call(cuda, "cuInit", 0U);
  std::printf("status %d\n", status);

  int count = 0;
  if (status == 0) {
    std::puts("step cuDeviceGetCount");
    call(cuda, "cuDeviceGetCount", &count);
    std::printf("count %d\n", count);
  }
  std::puts("step nvmlInit");
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (nvml != nullptr && call(nvml, "nvmlInit_v2") != 0) {
    nvml = nullptr;
  }
  Text version{};
  if (nvml != nullptr && call(nvml, "nvmlSystemGetDriverVersion", version.data(),
                              static_cast<unsigned>(version.size() - 1)) == 0) {
    std::printf("version %s\n", version.data());
  }
  if (nvml != nullptr && count == 0) {
    describe_mig(nvml);
  }
  std::puts("step cuDeviceGet");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    describe_gpu(cuda, nvml, ordinal);
  }
}

void describe_version(void* library, const char* convention, const char* function) {
  std::printf("step %s\n", function);
  std::array<int, 3> parts{};
  if (std::strcmp(convention, "number") == 0) {
    if (auto* get = reinterpret_cast<size_t (*)()>(dlsym(library, function))) {
      std::printf("number %zu\n", get());
    }
  } else if (std::strcmp(convention, "pointer") == 0) {
    if (call(library, function, parts.data()) == 0) {
      std::printf("number %d\n", parts[0]);
    }
  } else if (call(library, function, 0, parts.data()) == 0 &&
             call(library, function, 1, &parts[1]) == 0 &&
             call(library, function, 2, &parts[2]) == 0) {
    std::printf("version %d.%d.%d\n", parts[0], parts[1], parts[2]);
  }
}

}  // namespace

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count == 2) {
    gpuwhy::helper::serve_probe();
  }
  void* library = count >= 3 ? open_library(arguments[2]) : nullptr;
  if (library != nullptr && count == 3) {
    describe_driver(library);
  } else if (library != nullptr) {
    describe_version(library, arguments[1], arguments[3]);
  }
  _exit(0);  // The libraries' destructors can be slow, and can crash.
}
