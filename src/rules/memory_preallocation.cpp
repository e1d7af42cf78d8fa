#include <fmt/format.h>

#include "rules/advice.hpp"
#include "rules/rule.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

// A context with cuDNN and cuBLAS handles took 484 MiB in one public report; kernels need more.
uint64_t threshold(uint64_t total) { return std::min(kGibibyte, total / 5); }

Finding describe_memory_preallocation(const Outcome& outcome, const Pool& pool) {
  const uint64_t total = *pool.gpu.total_bytes;
  const uint64_t free = pool.gpu.free_bytes.value_or(total);
  Finding finding{.severity = Severity::warning,
                  .confidence = Confidence::likely,
                  .subject = registry::find(pool.framework)->pool_fraction,
                  .framework = pool.framework,
                  .found = fmt::format("{} MiB", (free - pool.bytes) / kMebibyte),
                  .needed = fmt::format(">={} MiB", threshold(total) / kMebibyte),
                  .symptom = "out of memory",
                  .step = pool.step};
  finding.message = fmt::format("{}'s pool will leave only {} of GPU memory for everything else",
                                outcome.title_of(pool.framework), finding.found);
  finding.evidence.push_back(
      {"card", fmt::format("{} has {} MiB, of which {} MiB are in use{}", pool.gpu.name,
                           total / kMebibyte, (total - std::min(free, total)) / kMebibyte,
                           pool.gpu.drives_display ? "; it drives a display" : "")});
  finding.evidence.push_back(
      {"pool", fmt::format("{} MiB; the share is {:g}, {}", pool.bytes / kMebibyte, pool.fraction,
                           pool.fraction_variable.empty() ? "the default"
                                                          : "from " + pool.fraction_variable)});
  const int hundredths = free > kGibibyte ? static_cast<int>((free - kGibibyte) * 100 / total) : 0;
  if (hundredths > 0) {
    const std::string variable =
        pool.fraction_variable.empty() ? finding.subject : pool.fraction_variable;
    finding.fixes.emplace_back(SetVariable{variable, fmt::format("{:.2f}", hundredths / 100.0)},
                               "a smaller pool");
  }
  finding.fixes.push_back(growing_pool(pool.framework));
  return finding;
}

Finding describe_sharing(const Outcome& outcome, const Pool& pool, const FrameworkUse& other) {
  return {.severity = Severity::warning,
          .confidence = Confidence::likely,
          .message = fmt::format("{} takes nearly all free GPU memory, and leaves {} little",
                                 outcome.title_of(pool.framework), other.title),
          .subject = registry::find(pool.framework)->pool_grow.front(),
          .framework = pool.framework,
          .symptom = "out of memory",
          .fixes = {growing_pool(pool.framework)},
          .step = pool.step};
}

}  // namespace

std::vector<Finding> memory_preallocation(const World& /*world*/, const Outcome& outcome) {
  std::vector<Finding> findings;
  for (const Pool& pool : outcome.pools) {
    const auto& total = pool.gpu.total_bytes;
    if (pool.takes_all) {
      const FrameworkUse* other = find_where(outcome.frameworks, [&](const FrameworkUse& each) {
        return each.cuda && each.name != pool.framework;
      });
      if (other != nullptr && outcome.only_if.empty()) {
        findings.push_back(describe_sharing(outcome, pool, *other));
      }
    } else if (total && pool.gpu.free_bytes.value_or(*total) < pool.bytes + threshold(*total) &&
               &pool == outcome.pools.data() && !is_full(pool.gpu)) {
      findings.push_back(describe_memory_preallocation(outcome, pool));
    }
  }
  return findings;
}

}  // namespace gpuwhy::rules
