#include "model/toolchain.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

using FaultKind = BuildFault::Kind;

bool compiles_for(const Version& nvcc, const Version& target) {
  const tables::CudaRelease* major = tables::cuda_release({nvcc.part(0), 0});
  return tables::first_toolkit_for(target) <= nvcc && (major == nullptr || major->gpus <= target);
}

void add_toolkit_faults(const Toolchain& toolchain, const BuildNeeds& needs,
                        std::vector<BuildFault>& faults) {
  for (const Version& target : needs.targets) {
    if (!compiles_for(*toolchain.nvcc.version, target)) {
      faults.push_back({FaultKind::nvcc_lacks_target, target.text()});
      break;
    }
  }
  const std::string* header = find_where(
      needs.headers, [&](const std::string& each) { return has(toolchain.missing_headers, each); });
  if (!toolchain.missing_parts.empty()) {
    faults.push_back({FaultKind::part_missing, toolchain.missing_parts.front()});
  } else if (toolchain.refused_headers) {
    faults.push_back({FaultKind::headers_refuse_nvcc, "nvcc"});
  } else if (header != nullptr) {
    faults.push_back({FaultKind::header_missing, *header});
  }
}

std::optional<BuildFault> fault_of_compiler(const Toolchain& toolchain, const BuildNeeds& needs,
                                            const Compiler& compiler) {
  const bool is_host = &compiler == &toolchain.host;
  const auto fault = [&](FaultKind kind) { return BuildFault{kind, "gcc", compiler}; };
  if (!compiler.version) {
    return needs.is_known_whole && !compiler.withheld ? std::optional(fault(FaultKind::no_compiler))
                                                      : std::nullopt;
  }
  const auto& newest = compiler.is_clang ? toolchain.newest_clang : toolchain.newest_gcc;
  const bool is_bounded = is_host || (!compiler.is_clang &&
                                      has(needs.bounds_cxx_for, toolchain.nvcc.version->first(2)));
  if (is_bounded && newest && compiler.version->first(1) > *newest) {
    return fault(FaultKind::compiler_too_new);
  }
  if (!compiler.is_clang && *compiler.version < needs.lowest_gcc) {
    return fault(FaultKind::compiler_too_old);
  }
  if (is_host && toolchain.glibc_below && compiler.glibc >= toolchain.glibc_below) {
    return BuildFault{FaultKind::glibc_too_new, "glibc", compiler};
  }
  return std::nullopt;
}

void add_other_faults(const Toolchain& toolchain, const BuildNeeds& needs,
                      std::vector<BuildFault>& faults) {
  if (toolchain.lacks_python_headers) {
    faults.push_back({FaultKind::no_python_headers, "Python.h"});
  }
  for (const std::string& name : needs.missing_packages) {
    faults.push_back({FaultKind::package_missing, name});
  }
  // setuptools goes on without it, one file at a time.
  if (toolchain.lacks_ninja && !needs.is_by_setuptools) {
    faults.push_back({FaultKind::package_missing, "ninja"});
  }
  if (!needs.refused_target.empty()) {
    faults.push_back({FaultKind::target_refused, needs.refused_target});
  } else if (needs.targets.empty() && !needs.targets_variable.empty()) {
    faults.push_back({FaultKind::no_target, needs.targets_variable});
  }
}

}  // namespace

std::vector<BuildFault> faults_of(const Toolchain& toolchain, const BuildNeeds& needs) {
  std::vector<BuildFault> faults;
  const std::optional<Version>& nvcc = toolchain.nvcc.version;
  const bool compiles = needs.kind >= BuildNeeds::Kind::maybe_cuda;
  if (needs.kind == BuildNeeds::Kind::c_compiler) {
    return toolchain.host.version ? faults : std::vector<BuildFault>{{FaultKind::no_compiler}};
  }
  if (!nvcc && !toolchain.nvcc.withheld) {
    faults.push_back({FaultKind::no_nvcc, "nvcc"});
  } else if (nvcc && compiles && nvcc->part(0) != needs.cuda.part(0)) {
    faults.push_back({FaultKind::other_cuda, "nvcc"});
  } else if (nvcc && compiles) {
    if (needs.is_known_whole) {
      add_toolkit_faults(toolchain, needs, faults);
    }
    auto fault = fault_of_compiler(toolchain, needs, toolchain.host);
    if (fault = fault ? fault : fault_of_compiler(toolchain, needs, toolchain.cxx); fault) {
      faults.push_back(*fault);
    }
  }
  if (compiles && needs.is_known_whole) {
    add_other_faults(toolchain, needs, faults);
  }
  return faults;
}

std::string toolkit_root(const Variables& variables,
                         const std::function<std::string()>& find_nvcc) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (std::string directory = value_of(variables, name); !directory.empty()) {
      return directory;
    }
  }
  const std::string nvcc = find_nvcc();
  return nvcc.empty() ? "/usr/local/cuda" : parent_of(parent_of(nvcc));
}

std::string c_compiler_beside(const std::string& cxx) {
  const std::string name = replaced(std::string(base_name(cxx)), "clang++", "clang");
  return join_path(parent_of(cxx), replaced(replaced(name, "g++", "gcc"), "c++", "cc"));
}

}  // namespace gpuwhy
