// The tables of data/, which hold only what installed files cannot say.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/version.hpp"

namespace gpuwhy::tables {

// data/libraries.toml explains the fields.
struct Family {
  std::string key;
  std::string title;
  std::vector<std::string> files;
  std::string wheel;
  bool keeps_suffix = false;
  std::string directory;
  std::vector<std::string> conda;
  std::map<int, std::string> suffixes;
  std::vector<std::string> ask;

  [[nodiscard]] std::string soname(int cuda_major) const;
  [[nodiscard]] std::string wheel_for(int cuda_major) const;
  [[nodiscard]] bool is_own_package(std::string_view name) const;
  [[nodiscard]] bool belongs_to_driver() const { return wheel.empty(); }
};

// Each table is otherwise read at its first use.
void read_all();

const std::vector<Family>& families();
const Family& family(std::string_view key);
// Null for a library that is not NVIDIA's. Takes a path or a name, with or without the hash that
// wheel builders add to it.
const Family* family_of(std::string_view file);
// "libcudnn" for ".../libcudnn-1a2b3c4d.so.8".
std::string library_stem(std::string_view file);

struct GpuModel {
  std::string name;
  Version capability;
  int gib = 0;
  bool has_fixed_memory = false;
  bool is_integrated = false;
};
const std::vector<GpuModel>& gpu_models();
// The model with the longest name that stands in this one. Null where there is none.
const GpuModel* gpu_model(std::string_view given);
std::optional<Version> first_toolkit_for(const Version& capability);
// For advice on a build that has no code for this GPU: "CUDA 12.8 or later", say.
std::string cuda_to_look_for(const Version& capability, bool gpu_is_too_old);

// data/cuda.toml explains the fields.
struct CudaRelease {
  Version cuda;
  Version driver;
  Version ptx;
  Version runs_on;
  Version gpus;
};
// Null for a release that the table lacks.
const CudaRelease* cuda_release(const Version& cuda);
// The newest that a driver of this version supports. Null for one newer than the table.
const CudaRelease* cuda_of_driver(const Version& driver);

// data/faults.toml explains the fields.
struct Releases {
  std::string name;
  VersionRange range;
};

struct Fault {
  std::string kind;
  Releases subject;
  Releases framework;
  Releases with;
  VersionRange gpus;
  bool several = false;
  bool warning = false;
  std::string effect;
  std::string install;
  std::string remedy;
  std::string symptom;
};

const std::vector<Fault>& faults();

}  // namespace gpuwhy::tables
