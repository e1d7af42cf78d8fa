// The four rules on a build's toolchain.
#include <fmt/format.h>

#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

using Fails = BuildFault::Kind;

Code code_for(Fails kind) {
  switch (kind) {
    case Fails::no_nvcc:
    case Fails::part_missing:
    case Fails::header_missing:
    case Fails::no_compiler:
    case Fails::no_python_headers: return Code::compiler_missing;
    case Fails::package_missing: return Code::build_dependency_missing;
    case Fails::no_target:
    case Fails::target_refused: return Code::build_target_unknown;
    default: return Code::toolkit_mismatch;
  }
}

struct BuildWords {
  std::string message;
  std::string symptom;
};

std::string lack_of_nvcc(const Build& build) {
  if (build.needs.kind == BuildNeeds::Kind::maybe_cuda) {
    return "the program builds " + build.needs.framework +
           " extensions, and there is no nvcc for those with CUDA code";
  }
  return build.needs.is_by_setuptools
             ? "the build needs nvcc, and finds none"
             : build.on_behalf_of + " needs nvcc while it runs, and finds none";
}

BuildWords words_for_compiler(const Build& build, const BuildFault& fault,
                              const std::string& nvcc) {
  const Toolchain& tools = build.toolchain;
  const Compiler& compiler = fault.compiler;
  const std::string version = compiler.version.value_or(Version()).text();
  switch (fault.kind) {
    case Fails::no_compiler:
      return {"the build needs a C++ compiler, and " + compiler.path + " is missing or is none",
              "No such file or directory"};
    case Fails::compiler_too_new:
      return {
          fmt::format("{} accepts {} up to {}, but will get {}", nvcc,
                      compiler.is_clang ? "clang" : "GCC",
                      (compiler.is_clang ? tools.newest_clang : tools.newest_gcc)->text(), version),
          compiler.is_clang ? "unsupported clang version" : "unsupported GNU version"};
    case Fails::compiler_too_old:
      return {fmt::format("{}'s headers need GCC {} or later, but will get {}",
                          build.needs.framework, build.needs.lowest_gcc.text(), version),
              ""};
    default:
      return {fmt::format("{} cannot compile against the headers of glibc {}, which {} uses", nvcc,
                          compiler.glibc->text(), compiler.path),
              "exception specification is incompatible"};
  }
}

BuildWords words_for_build(const Build& build, const BuildFault& fault) {
  const Toolchain& tools = build.toolchain;
  const BuildNeeds& needs = build.needs;
  const std::string nvcc = "nvcc " + tools.nvcc.version.value_or(Version()).text();
  const std::string& subject = fault.subject;
  switch (fault.kind) {
    case Fails::no_nvcc: return {lack_of_nvcc(build), "CUDA_HOME environment variable is not set"};
    case Fails::other_cuda:
      return {needs.framework.empty()
                  ? fmt::format("the build will get {}, but the environment is for CUDA {}", nvcc,
                                needs.cuda.text())
                  : fmt::format("{0} extensions will be built with {1}, but {0} is for CUDA {2}",
                                needs.framework, nvcc, needs.cuda.text()),
              "mismatches the version that was used to compile"};
    case Fails::part_missing:
    case Fails::header_missing:
      return {"the build will not find " + subject + ", with " + tools.root + " as its toolkit",
              subject.ends_with(".so") ? "cannot find -lcudart"
                                       : subject + ": No such file or directory"};
    case Fails::headers_refuse_nvcc:
      return {nvcc + " will get the headers of CUDA " + tools.refused_headers->text(),
              "CUDA compiler and CUDA toolkit headers are incompatible"};
    case Fails::nvcc_lacks_target:
      return {nvcc + " cannot compile for compute capability " + subject,
              "Unsupported gpu architecture"};
    case Fails::no_python_headers:
      return {"the build needs Python.h, and this Python has none",
              "Python.h: No such file or directory"};
    case Fails::package_missing:
      return {"the build needs " + subject + ", and will not find it",
              subject == "ninja" ? "Ninja is required to load C++ extensions"
                                 : "No module named '" + subject + "'"};
    case Fails::no_target:
      return {"no GPU is in sight, and " + subject + " names none to build for",
              "IndexError: list index out of range"};
    case Fails::target_refused:
      return {fmt::format("{} names {}, which this {} does not know", needs.targets_variable,
                          subject, needs.framework),
              "Unknown CUDA arch"};
    default: return words_for_compiler(build, fault, nvcc);
  }
}

std::vector<Fix> fixes_for_build(const World& world, const Build& build, const BuildFault& fault) {
  if (fault.is_of_toolkit() || fault.is_of_compiler()) {
    std::vector<Fix> fixes = ways_to_toolchain(build);
    if (fixes.empty()) {
      fixes
          .emplace_back(Manual{"install NVIDIA's toolkit " + build.plan.release.text() +
                               " under your home, and set CUDA_HOME to it"})
          .noting(build.plan.obstacle);
    }
    return fixes;
  }
  if (fault.kind == Fails::no_python_headers) {
    return {Manual{"use a Python that has its headers, such as uv's or conda's"}};
  }
  if (fault.kind != Fails::package_missing) {
    return {Manual{"set " + build.needs.targets_variable +
                       " to the compute capability of the GPU that it will run on, such as 8.9",
                   FixKind::launch}};
  }
  return {std::ranges::count(world.packages, fault.subject, &Package::name) > 0
              ? Fix(put_first(world, "PATH", parent_of(world.python.path)))
              : Fix(Install{{fault.subject}})};
}

std::vector<Finding> build_findings(const World& world, const Outcome& outcome, Code code) {
  std::vector<Finding> findings;
  for (const Build& build : outcome.builds) {
    for (const BuildFault& fault : build.faults) {
      if (code_for(fault.kind) != code) {
        continue;
      }
      // Its extensions may be plain C++, which needs no toolkit.
      const bool may_pass =
          build.needs.kind == BuildNeeds::Kind::maybe_cuda &&
          (fault.kind == Fails::no_nvcc || code == Code::build_target_unknown ||
           fault.kind == Fails::header_missing || fault.kind == Fails::part_missing);
      const auto [message, symptom] = words_for_build(build, fault);
      Finding finding{.severity = may_pass ? Severity::warning : Severity::error,
                      .confidence = fault.kind == Fails::header_missing ? Confidence::likely
                                                                        : Confidence::certain,
                      .message = message,
                      .subject = fault.subject,
                      .framework = build.on_behalf_of,
                      .symptom = symptom,
                      .fixes = fixes_for_build(world, build, fault),
                      .step = build.step};
      const Compiler& seen = fault.is_of_toolkit() ? build.toolchain.nvcc : fault.compiler;
      if (seen.version) {
        finding.evidence.push_back({"see", seen.path, seen.path});
      }
      finding.depends_on_machine =
          code == Code::compiler_missing && !may_pass && !build.needs.is_by_setuptools;
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace

std::vector<Finding> toolkit_mismatch(const World& world, const Outcome& outcome) {
  return build_findings(world, outcome, Code::toolkit_mismatch);
}

std::vector<Finding> compiler_missing(const World& world, const Outcome& outcome) {
  return build_findings(world, outcome, Code::compiler_missing);
}

std::vector<Finding> build_dependency_missing(const World& world, const Outcome& outcome) {
  return build_findings(world, outcome, Code::build_dependency_missing);
}

std::vector<Finding> build_target_unknown(const World& world, const Outcome& outcome) {
  return build_findings(world, outcome, Code::build_target_unknown);
}

}  // namespace gpuwhy::rules
