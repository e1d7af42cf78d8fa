#include <fmt/format.h>

#include "rules/driver_fault.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::rules {
namespace {

constexpr std::string_view kExplanation =
    "Less than 400 MiB is free on the first visible GPU, which is too little for a CUDA "
    "context and its libraries. The program fails at once, with \"out of memory\", "
    "CUBLAS_STATUS_NOT_INITIALIZED or CUDNN_STATUS_INTERNAL_ERROR. The holder is often a "
    "forgotten notebook, or a JAX or TensorFlow pool.\n\n"
    "End the process if it is yours, or choose another GPU with CUDA_VISIBLE_DEVICES. Where "
    "another visible GPU has room, this is a warning.";

std::vector<Finding> apply(const World& /*world*/, const Outcome& outcome) {
  const std::vector<Gpu>& gpus = outcome.gpus();
  if (gpus.empty() || !is_full(gpus.front())) {
    return {};
  }
  const Gpu& gpu = gpus.front();
  const bool room_elsewhere = !std::all_of(gpus.begin(), gpus.end(), is_full);
  Finding finding{.severity = room_elsewhere ? Severity::warning : Severity::error,
                  .confidence = Confidence::likely,
                  .subject = gpu.name,
                  .framework = outcome.driver->framework,
                  .found = fmt::format("{} MiB", *gpu.free_bytes / kMebibyte),
                  .symptom = "out of memory",
                  .step = outcome.driver->step};
  finding.message = fmt::format("only {} of memory is free on {}", finding.found, gpu.name);
  for (const Holder& holder : gpu.holders) {
    finding.evidence.push_back(
        {&holder == gpu.holders.data() ? "held by" : "",
         fmt::format("process {}: {} MiB", holder.id, holder.bytes / kMebibyte)});
  }
  if (room_elsewhere) {
    finding.fixes.push_back(
        choose_gpu(*outcome.driver, [](const Gpu& each) { return !is_full(each); }));
  }
  finding.fixes.push_back(
      {Fix::Kind::launch, "end what holds it, if that is yours, or wait for it"});
  return {finding};
}

}  // namespace

const Rule kMemoryExhausted{"memory-exhausted", "Other processes hold the GPU's memory",
                            kExplanation, apply};

}  // namespace gpuwhy::rules
