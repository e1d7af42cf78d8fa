#include "inventory/driver.hpp"

#include "formats/elf/elf.hpp"
#include "inventory/deadline.hpp"
#include "inventory/versions.hpp"
#include "model/tables.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"

namespace gpuwhy::inventory {
namespace {

// It has had as long to start as CUDA, and the verdict seldom needs it.
constexpr std::chrono::milliseconds kGraceOfNvml{3000};

void read_gpu_entry(Gpu& gpu, const std::string& key, const std::string& value) {
  const auto number = static_cast<uint64_t>(parse_integer(value).value_or(0));
  if (key == "major") {
    gpu.capability = Version::parse(value);
  } else if (key == "minor" && gpu.capability) {
    gpu.capability = Version::parse(gpu.capability->first(1).text() + "." + value);
  } else if (key == "total") {
    gpu.total_bytes = number;
  } else if (key == "free") {
    gpu.free_bytes = number;
  } else if (key == "display") {
    gpu.drives_display = number != 0;
  } else if (key == "integrated") {
    gpu.is_integrated = number != 0;
  } else if (key == "mps") {
    gpu.has_mps = number != 0;
  } else if (key == "mode") {
    gpu.mode = static_cast<Gpu::Mode>(number);
  } else if (key == "holder") {
    gpu.holders.push_back({parse_integer(before(value, " ")).value_or(0),
                           static_cast<uint64_t>(parse_integer(after(value, " ")).value_or(0))});
  }
}

// The note holds JSON, whose one list under "driver" has the branches.
std::vector<int> branches_in_note(const std::string& path) {
  const auto file = system::MappedFile::open(path);
  const auto note =
      file ? find_section(file->view(), ".note.cuda.fwd_compatibility") : std::nullopt;
  const std::string text = note ? lowered(file->view().window(*note).substr(0, 4096)) : "";
  std::vector<int> branches;
  for (const std::string& each : words(before(after(after(text, "\"driver\""), "["), "]"), ", ")) {
    branches.push_back(Version::parse(each).value_or(Version()).part(0));
  }
  return branches;
}

}  // namespace

Driver parse_driver_answer(const system::HelperAnswer& cuda, const system::HelperAnswer& nvml) {
  Driver driver;
  driver.path = system::real_path(cuda.text("path"));
  // NVML reports the kernel module's version, which a forward-compatibility library does not share.
  driver.version = release_from_files(driver.path, {}).version;
  driver.version = driver.version ? driver.version : Version::parse(nvml.text("version"));
  if (const auto level = parse_integer(cuda.text("cuda")); level > 0) {
    driver.cuda = from_cuda_number(static_cast<int>(*level));
  }
  if (const auto status = parse_integer(cuda.text("status"))) {
    driver.init_status = static_cast<int>(*status);
  }
  driver.child_error = cuda.child_error;
  driver.hung_in = cuda.hung_in;
  driver.mig_mode = nvml.text("mig") == "1";
  for (const system::HelperAnswer* answer : {&cuda, &nvml}) {
    size_t count = 0;
    for (const auto& [key, value] : answer->entries) {
      if (key == "gpu" && ++count > driver.gpus.size() && answer == &cuda) {
        driver.gpus.push_back({value});
      } else if (count > 0 && count <= driver.gpus.size()) {
        read_gpu_entry(driver.gpus[count - 1], key, value);
      }
    }
  }
  return driver;
}

DriverAsker::DriverAsker(Variables variables) : variables_(std::move(variables)) {
  variables_.erase("LD_PRELOAD");
  variables_.erase("LD_AUDIT");
  variables_["CUDA_CACHE_DISABLE"] = "1";  // Otherwise the driver creates ~/.nv.
}

DriverAsker::~DriverAsker() {
  for (system::Child* child : {early_.get(), nvml_.get()}) {
    if (child != nullptr) {
      child->abandon();
    }
  }
}

std::unique_ptr<system::Child> DriverAsker::start_cuda(const std::string& library,
                                                       const DeviceChoice& choice) {
  choice.apply_to(variables_);
  auto cuda = system::start_helper(
      {.arguments = {"driver", library},
       .variables = variables_,
       .deadline = deadline(variables_),
       .awaited = "the NVIDIA driver to start, which is slow without persistence mode"});
  if (!nvml_) {
    nvml_ = system::start_helper({.arguments = {"nvml"},
                                  .variables = variables_,
                                  .deadline = std::min(kGraceOfNvml, deadline(variables_)),
                                  .takes_requests = true,
                                  .awaited = "NVML to tell how much GPU memory is free"});
  }
  return cuda;
}

void DriverAsker::start(const DeviceChoice& choice) {
  early_choice_ = choice;
  early_ = start_cuda("libcuda.so.1", choice);
}

// Whatever it has printed counts, even if it then crashed.
system::HelperAnswer DriverAsker::ask_nvml(const system::HelperAnswer& cuda) {
  std::string request = "describe";
  for (const auto& [key, value] : cuda.entries) {
    request += key == "bus" ? " " + value : "";
  }
  system::ChildResult result;
  if (cuda.hung_in.empty()) {
    const bool has_answered = nvml_->ask(request).has_value();
    result.output = nvml_->output();
    if (!has_answered) {
      nvml_->abandon();
    }
  }
  return system::HelperAnswer(result);
}

Driver DriverAsker::ask(const std::string& real_path, const DeviceChoice& choice) {
  std::optional<system::HelperAnswer> cuda;
  if (early_ && choice == early_choice_) {
    cuda.emplace(std::exchange(early_, nullptr)->wait());
  }
  if (!cuda || system::real_path(cuda->text("path")) != real_path) {
    cuda.emplace(start_cuda(real_path, choice)->wait());
  }
  Driver driver = parse_driver_answer(*cuda, ask_nvml(*cuda));
  driver.path = real_path;
  if (driver.init_status != 0) {
    driver.runs_on_branches = branches_in_note(real_path);
  }
  return driver;
}

Driver glance_at_driver(const std::string& real_path, const Machine& machine,
                        const DeviceChoice& choice) {
  Driver driver;
  driver.path = real_path;
  driver.init_status = 0;
  driver.version = release_from_files(real_path, {}).version;
  driver.version = driver.version ? driver.version : machine.kernel_module;
  if (const auto* level = driver.version ? tables::cuda_of_driver(*driver.version) : nullptr) {
    driver.cuda = level->cuda;
  }
  const std::string cards = "/proc/driver/nvidia/gpus/";
  for (const std::string& card : system::list_directory(cards)) {
    const std::string text = system::read_file(cards + card + "information").value_or("");
    Gpu& gpu =
        driver.gpus.emplace_back(Gpu{std::string(trimmed(before(after(text, "Model:"), "\n")))});
    if (const tables::GpuModel* model = tables::gpu_model(gpu.name)) {
      gpu.capability = model->capability;
    }
  }
  // WSL2 lists none.
  driver.gpus.resize(std::max<size_t>(driver.gpus.size(), 1));
  if (parse_integer(before(choice.visible.value_or("0"), ",")) >= std::ssize(driver.gpus)) {
    driver.gpus.clear();
  }
  return driver;
}

}  // namespace gpuwhy::inventory
