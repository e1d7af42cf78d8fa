#include <array>

#include "inventory/describe.hpp"
#include "model/tables.hpp"
#include "system/files.hpp"
#include "system/this_process.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

bool exists(const std::string& path) { return system::file_kind(path) != FileKind::absent; }

bool has_nvidia_card() {
  const std::string devices = "/sys/bus/pci/devices/";
  return std::ranges::any_of(system::list_directory(devices), [&](const std::string& device) {
    return system::read_file(devices + device + "vendor").value_or("").starts_with("0x10de") &&
           system::read_file(devices + device + "class").value_or("").starts_with("0x03");
  });
}

bool outside_cluster_job(const Variables& variables) {
  constexpr std::array kJobVariables{"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"};
  constexpr std::array kSubmitters{"sbatch", "srun", "qsub", "bsub", "condor_submit"};
  return std::ranges::none_of(kJobVariables,
                              [&](const char* name) { return variables.contains(name); }) &&
         std::ranges::any_of(
             kSubmitters, [&](const char* name) { return !find_on_path(name, variables).empty(); });
}

Result<Gpu> gpu_named(const std::string& given) {
  if (const auto capability = Version::parse(given);
      capability && capability->text() == given && capability->size() == 2) {
    return Gpu{"", capability};
  }
  const tables::GpuModel* best = tables::gpu_model(given);
  if (best == nullptr) {
    return failure("--gpu: \"" + given +
                   "\" is not a GPU that gpuwhy knows. Give a name such as \"RTX 4090\", or a "
                   "compute capability such as 8.9");
  }
  int64_t gib = best->gib;
  for (const std::string& word : words(replaced(lowered(given), " gb", "gb"), " -_")) {
    gib = word.ends_with("gb") && !best->has_fixed_memory
              ? parse_integer(before(word, "gb")).value_or(gib)
              : gib;
  }
  const uint64_t bytes = static_cast<uint64_t>(gib) * kGibibyte;
  return Gpu{.name = given,
             .capability = best->capability,
             .total_bytes = bytes,
             .free_bytes = bytes,
             .is_integrated = best->is_integrated};
}

}  // namespace

Machine describe_machine(const Variables& variables) {
  Machine machine;
  machine.wsl = exists("/dev/dxg");
  machine.container = exists("/.dockerenv") || exists("/run/.containerenv") ||
                      exists("/.singularity.d") || variables.contains("KUBERNETES_SERVICE_HOST");
  machine.kernel_module =
      Version::parse(system::read_file("/sys/module/nvidia/version").value_or(""));
  machine.nvidia_card = machine.kernel_module || has_nvidia_card();
  machine.nvswitch = !system::list_directory("/proc/driver/nvidia-nvswitch/devices").empty();
  for (const std::string node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    machine.closed_device =
        exists(node) && !system::is_writable(node) ? node : machine.closed_device;
  }
  machine.address_limit = system::address_limit();
  machine.login_node = !machine.nvidia_card && !machine.wsl && outside_cluster_job(variables);
  return machine;
}

Result<std::optional<Driver>> assume_hardware(const std::string& gpu, const std::string& driver) {
  if (gpu.empty() && driver.empty()) {
    return std::nullopt;
  }
  Driver assumed;
  assumed.assumed = true;
  assumed.init_status = 0;
  assumed.version = Version::parse(driver);
  if (!driver.empty() &&
      (!assumed.version || assumed.version->text() != driver || assumed.version->part(0) < 100)) {
    return failure("--driver: \"" + driver + "\" is not a driver version such as 535.183.01");
  }
  if (const tables::CudaRelease* level =
          assumed.version ? tables::cuda_of_driver(*assumed.version) : nullptr) {
    assumed.cuda = level->cuda;
  }
  const Result<Gpu> card = gpu.empty() ? Gpu{} : gpu_named(gpu);
  if (!card) {
    return failure(card.error());
  }
  assumed.gpus.push_back(*card);
  return assumed;
}

}  // namespace gpuwhy::inventory
