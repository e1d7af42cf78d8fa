#include <fmt/format.h>

#include "formats/metadata.hpp"
#include "formats/text.hpp"
#include "model/tables.hpp"
#include "rules/evidence.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "NVIDIA's cuDNN and NCCL wheels for different CUDA majors unpack to the same paths, as do"
    " onnxruntime and onnxruntime-gpu, and the variants of CuPy. pip lists both as installed,"
    " the last one wins, and uninstalling either deletes the other's files. pip can also "
    "write over a conda package.\n\n"
    "gpuwhy tells which is on disk by the size of the file. Uninstall both, then install the "
    "one that is needed.";

std::optional<Finding> judge(const FrameworkUse& framework, const Need& need) {
  const Release& release = need.got->release;
  const Owner* lost = find_where(release.owners, [&](const Owner& owner) {
    return !owner.intact && cuda_major_in(owner.name) == framework.cuda->part(0);
  });
  if (lost == nullptr || release.owner() == nullptr) {
    return std::nullopt;
  }
  Finding finding{.confidence = Confidence::likely,
                  .subject = need.name,
                  .framework = framework.name,
                  .step = need.step};
  finding.explains_framework = true;
  finding.message =
      fmt::format("{} is for CUDA {}, but {} has written over its {}", framework.title,
                  framework.cuda->first(1).text(), release.owner()->label(), lost->label());
  finding.evidence.push_back(file_evidence("loads", need.got->path, release));
  finding.fixes.push_back(
      {.summary = fmt::format(
           "uninstall {}, then install \"{}=={}\" again with --force-reinstall --no-deps",
           release.owner()->name, lost->name, lost->version),
       .packages = {.remove = {release.owner()->name}, .reinstall = {lost->name}}});
  return finding;
}

std::vector<Finding> apply(const World& /*world*/, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const FrameworkUse& framework : outcome.frameworks) {
    // A library that is absent comes first, and the cure for that removes the other set of wheels.
    const bool lacks_library = std::ranges::any_of(outcome.needs, [&](const Need& need) {
      return need.framework == framework.name && need.failure &&
             need.failure->kind == LoadFailure::Kind::not_found &&
             tables::family_of(need.failure->lookup.requested_by) == nullptr;
    });
    for (const Need& need : outcome.needs) {
      const bool counts =
          !lacks_library && framework.cuda && need.framework == framework.name && need.got;
      if (const auto finding = counts ? judge(framework, need) : std::nullopt) {
        findings.push_back(*finding);
        break;
      }
    }
  }
  return findings;
}

}  // namespace

const Rule kLibraryOverwritten{"library-overwritten",
                               "Two packages own the same file, and the wrong one wrote it last",
                               kExplanation, apply, kFollowsFromPackages};

}  // namespace gpuwhy::rules
