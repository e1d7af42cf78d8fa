#pragma once

#include "formats/elf/fatbin.hpp"
#include "util/text.hpp"

namespace gpuwhy {

// "sm_90a", "compute_90", or "compute_90:8.4" with the version of its PTX.
inline GpuTarget parse_gpu_target(std::string_view name) {
  GpuTarget target;
  const std::string_view kind = before(name, ":");
  target.number = Version::parse(after(kind, "_")).value_or(Version()).part(0);
  target.reach = kind.ends_with('a') ? GpuTarget::Reach::exact : target.reach;
  target.reach = kind.ends_with('f') ? GpuTarget::Reach::family : target.reach;
  if (kind.starts_with("compute")) {
    target.ptx = Version::parse(after(name, ":")).value_or(Version());
  }
  return target;
}

}  // namespace gpuwhy
