// What a build of a CUDA extension would be given, what it needs, and where the two differ.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "util/variables.hpp"
#include "util/version.hpp"

namespace gpuwhy {

struct Compiler {
  std::string path{};                // As it was asked for, where there is no such program.
  std::optional<Version> version{};  // Absent for one that is missing or compiles no C++.
  bool is_clang = false;
  std::optional<Version> glibc{};  // That whose headers it uses.
  bool withheld = false;           // It was not run, since it is the project's own file.
};

// The environment variables that choose a Toolchain.
inline constexpr std::array kToolchainVariables{"CUDA_HOME", "CUDA_PATH", "CC",
                                                "CXX",       "CPATH",     "PATH"};

struct Toolchain {
  std::string root;
  Compiler nvcc;
  Compiler host;  // The one that nvcc runs.
  Compiler cxx;   // The one for all else.
  // These four are read from the toolkit's headers.
  std::optional<Version> newest_gcc;
  std::optional<Version> newest_clang;
  std::optional<Version> glibc_below;
  std::optional<Version> refused_headers;  // Their release, where they refuse this nvcc.
  // Of the toolkit's own, such as cuda_runtime_api.h and libcudart.so.
  std::vector<std::string> missing_parts;
  std::vector<std::string> missing_headers;  // Of NVIDIA's libraries.
  bool lacks_python_headers = false;
  bool lacks_ninja = false;
  std::vector<std::string> other_compilers;  // Each a g++.
  // Where gpuwhy has, or would make, a CUDA_HOME for this environment.
  std::string own_home;
  bool has_own_home = false;
};

struct BuildNeeds {
  enum class Kind { c_compiler, nvccs_version, maybe_cuda, cuda } kind = Kind::cuda;
  std::string framework{};  // Its title, where the build goes through one.
  Version cuda{};
  bool is_by_setuptools = false;  // Else it happens while the program runs.
  // Without the framework's headers to go by, only the releases of nvcc and GCC are judged.
  bool is_known_whole = false;
  std::vector<std::string> headers{};
  Version lowest_gcc{};
  std::vector<Version> bounds_cxx_for{};  // The toolkits whose newest GCC it holds CXX to as well.
  std::vector<std::string> missing_packages{};
  std::string targets_variable{};  // Empty where the sources name their own GPUs.
  std::vector<Version> targets{};
  std::string refused_target{};  // One that the framework does not know.
};

struct BuildFault {
  enum class Kind {
    no_nvcc,
    other_cuda,
    part_missing,
    header_missing,
    headers_refuse_nvcc,
    nvcc_lacks_target,
    no_compiler,
    compiler_too_new,
    compiler_too_old,
    glibc_too_new,
    no_python_headers,
    package_missing,
    no_target,
    target_refused,
  };
  Kind kind = Kind::no_nvcc;
  std::string subject{};
  Compiler compiler{};

  [[nodiscard]] bool is_of_toolkit() const { return kind < Kind::no_compiler; }
  [[nodiscard]] bool is_of_compiler() const {
    return !is_of_toolkit() && kind < Kind::no_python_headers;
  }
};

std::vector<BuildFault> faults_of(const Toolchain& toolchain, const BuildNeeds& needs);

// The way to a toolkit and a compiler that fit.
struct ToolchainPlan {
  // With these, what is on the machine does. Absent where gpuwhy must make a CUDA_HOME.
  std::optional<Variables> variables{};
  // What that is made of, in either case. Each is empty where it is to be fetched.
  std::string toolkit{};
  std::string compiler{};
  Version release{};
  std::string obstacle{};  // Why there is no way.
};

struct Build {
  std::string on_behalf_of;
  int step = 0;
  BuildNeeds needs;
  Toolchain toolchain;
  std::vector<BuildFault> faults;
  ToolchainPlan plan;
  std::vector<std::string> command{};  // gpuwhy's own, which carries out the plan.
};

// The toolkit that a build takes. PATH is searched only where no variable names one.
std::string toolkit_root(const Variables& variables, const std::function<std::string()>& find_nvcc);

// "/usr/bin/gcc-12" for "/usr/bin/g++-12".
std::string c_compiler_beside(const std::string& cxx);

}  // namespace gpuwhy
