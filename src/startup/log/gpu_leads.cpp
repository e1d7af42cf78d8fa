// What goes wrong once there is a GPU: no code for it, no compiler, no memory.
#include <fmt/format.h>

#include "formats/gpu_target_name.hpp"
#include "formats/text.hpp"
#include "startup/log/leads.hpp"

namespace gpuwhy::startup {
namespace {

using Weight = Lead::Weight;

Lead lead_of_no_code(const Log& log, const Sighting& sighting) {
  Lead lead = log.begin_lead(sighting, Weight::cause);
  const Gpu gpu = gpu_of(log);
  if (const Sighting* listed = log.fact("targets"); listed != nullptr && gpu.capability) {
    GpuCodeGroup group{{}, 1};
    std::ranges::transform(words(listed->text("targets")), std::back_inserter(group.targets),
                           parse_gpu_target);
    Outcome& outcome = lead.readings.emplace_back(begin_reading(log, lead)).outcome;
    outcome.kernels.push_back({lead.framework, "", {group}});
    outcome.driver.emplace().driver.emplace().gpus = {gpu};
    outcome.driver->driver->init_status = 0;
  }
  Claim claim{{"gpu-arch-unsupported"}, "{who} has no code for this GPU"};
  if (gpu.capability) {
    claim.message += " (compute capability " + gpu.capability->text() + ")";
    claim.remedy = "install a build of {package} for " +
                   tables::cuda_to_look_for(*gpu.capability, *gpu.capability < Version{7, 5});
  }
  add_readings(log, sighting, claim, lead);
  return lead;
}

Lead lead_of_ptxas(const Log& log, const Sighting& sighting) {
  Lead lead = log.begin_lead(sighting, sighting.version("found") ? Weight::warning : Weight::cause);
  ToolUse& use = lead.readings.emplace_back(begin_reading(log, lead)).outcome.tools.emplace_back();
  use.name = "ptxas";
  use.framework = lead.framework;
  if (sighting.version("found")) {
    const Sighting* path = log.fact("ptxas");
    use.chosen = {
        path != nullptr ? path->text("ptxas") : "", "", {true, sighting.version("found"), ""}};
    use.warns_below = sighting.version("needed");
    use.path_first = true;
  }
  return lead;
}

std::string gibibytes(uint64_t bytes) {
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / kGibibyte);
}

// PyTorch says how much of the card is its own, and so how much is not.
Lead lead_of_allocation(const Log& log, const Sighting& first) {
  // The figures may come after the message's first words, or without them.
  const auto* with_figures = find_where(
      log.all("out-of-memory"), [](const Sighting* each) { return each->values.contains("left"); });
  const Sighting& sighting = with_figures != nullptr ? **with_figures : first;
  constexpr uint64_t kContextAtMost = 3 * kGibibyte;
  const Sighting* reserved = log.fact("own_total");
  const auto own = std::max(sighting.bytes("own"),
                            reserved != nullptr ? reserved->bytes("own_total") : std::nullopt);
  const auto total = sighting.bytes("total");
  const uint64_t others =
      total && own ? *total - std::min(*total, *own + sighting.bytes("left").value_or(0)) : 0;
  if (total && (others > *total / 2 || (others > std::max(kContextAtMost, *total / 4) &&
                                        others > sighting.bytes("asked")))) {
    const bool has_pool = has(log.packages(), "jax") || has(log.packages(), "tensorflow");
    Claim claim{{"memory-exhausted"},
                fmt::format("{} of the GPU's {} were held by something other than PyTorch",
                            gibibytes(others), gibibytes(*total))};
    if (has_pool) {
      claim.causes.insert(claim.causes.begin(), "memory-preallocation");
    }
    return weigh(log, sighting, claim, Weight::cause);
  }
  if (const Sighting* start = log.fact("room");
      start != nullptr && start->bytes("room") < kGibibyte) {
    Lead lead =
        weigh(log, sighting,
              {{"memory-exhausted"}, "little of the GPU's memory was free when {who} started"},
              Weight::cause);
    lead.quotes.push_back(log.quote(*start));
    return lead;
  }
  Claim claim{{"program-error"},
              "the program asked for more GPU memory than there is",
              "make the batch or the model smaller, or use a larger GPU"};
  if (!total || !own) {
    claim.causes.emplace_back("memory-exhausted");
  }
  return weigh(log, sighting, claim, Weight::cause);
}

}  // namespace

void add_gpu_leads(const Log& log, std::vector<Lead>& leads) {
  for (const auto& [meaning, lead_of] :
       {std::pair("no-code", &lead_of_no_code), std::pair("old-ptxas", &lead_of_ptxas),
        std::pair("no-ptxas", &lead_of_ptxas), std::pair("out-of-memory", &lead_of_allocation)}) {
    if (!log.all(meaning).empty()) {
      leads.push_back(lead_of(log, *log.all(meaning).front()));
    }
  }
  if (const Sighting* start = log.fact("room");
      start != nullptr && is_full({.name = "", .free_bytes = start->bytes("room")})) {
    leads.push_back(
        weigh(log, *start,
              {{"memory-exhausted"}, "only {room} of the GPU's memory was free when {who} started"},
              Weight::cause));
  }
  for (const Sighting* sighting :
       log.all("gpu-works").empty() ? log.firsts("cpu-build") : Sightings()) {
    Lead& lead = leads.emplace_back(log.begin_lead(*sighting, Weight::cause));
    lead.readings.emplace_back(begin_reading(log, lead)).outcome.frameworks.front().cpu_only = true;
  }
}

}  // namespace gpuwhy::startup
