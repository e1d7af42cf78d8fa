#include "rules/compilers.hpp"

#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

// Code from a later CUDA major needs a driver of that major, which this machine may not have.
bool would_do(const ToolCopy& copy, const Version& lowest, const FrameworkUse* framework) {
  const bool same_cuda = framework == nullptr || !framework->cuda || !copy.tool.version ||
                         copy.tool.version->part(0) <= framework->cuda->part(0);
  return copy.passed_over.empty() && copy.tool.version >= lowest && same_cuda;
}

Fix advise_package(const FrameworkUse& framework, const ToolUse& use, const Version& lowest) {
  const int major = framework.cuda->part(0);
  if (lowest.part(0) > major) {
    return {Replace{framework.name,
                    "a build of " + framework.title + " for CUDA " + lowest.text() + " or later"}};
  }
  const std::string bound = lowest.part(0) == major ? ">=" + lowest.text() : "";
  const bool by_conda = framework.from_conda && major >= 12;
  Fix fix = by_conda ? Install{{"cuda-nvcc-tools" + bound}, Installer::conda}
                     : Install{{"nvidia-cuda-nvcc" +
                                (major >= 13 ? "" : "-cu" + std::to_string(major)) + bound}};
  if (by_conda || use.path_first) {
    fix.then(Manual{by_conda ? "activate the environment"
                             : "put the directory of its ptxas first in PATH"});
  }
  return fix;
}

}  // namespace

const ToolCopy* skipped_as_too_old(const ToolUse& use) {
  return find_where(use.others, [&](const ToolCopy& copy) {
    return !copy.passed_over.empty() && copy.tool.version && copy.tool.version < use.refused_below;
  });
}

void advise_on_compiler(const World& world, const Outcome& outcome, const ToolUse& use,
                        Finding& finding) {
  if (!use.only_for.empty()) {
    finding.severity = Severity::warning;
    finding.message += ". This matters only for " + use.only_for;
  }
  const Version lowest = use.lowest_good(outcome.gpus());
  const FrameworkUse* framework = outcome.framework(use.framework);
  const bool path_decides = !use.chosen || use.chosen->yields_to_path;
  for (const ToolCopy& copy : use.others) {
    const std::string version = copy.tool.version ? "  (" + copy.tool.version->text() + ")" : "";
    if (!copy.passed_over.empty()) {
      finding.evidence.push_back(
          {"skips", copy.path + version + ": " + copy.passed_over, copy.path});
    } else if (would_do(copy, lowest, framework) && finding.fixes.empty() && path_decides) {
      finding.evidence.push_back({"unused", copy.path + version + " would do", copy.path});
      finding.fixes.emplace_back(put_first(world, "PATH", parent_of(copy.path)));
      finding.depends_on_machine = finding.depends_on_machine && !world.in_environment(copy.path);
    }
  }
  if (use.chosen && use.chosen->found_by == "CUDA_ROOT") {
    finding.fixes.push_back(Fix(SetVariable{"CUDA_ROOT"}).noting("or point it at a newer toolkit"));
  } else if (framework != nullptr && framework->cuda && finding.fixes.empty()) {
    finding.fixes.emplace_back(advise_package(*framework, use, lowest));
  } else if (outcome.from_log) {
    finding.fixes.emplace_back(advice_for(use.chosen ? Code::ptxas_too_old : Code::ptxas_missing));
  }
}

}  // namespace gpuwhy::rules
