#include "repair/alternatives.hpp"

#include "rules/kernels.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// The extra that brings the libraries of this CUDA major. Absent where the release has none.
std::optional<std::vector<std::string>> extras_for(const Build& release, int major,
                                                   const std::vector<std::string>& given) {
  const std::string number = std::to_string(major);
  const auto mentions = [&](const std::string& text) {
    return std::ranges::any_of(release.requirements,
                               [&](const std::string& each) { return contains(each, text); });
  };
  if (release.name == "jax") {
    // Up to 0.4.29, "cuda12" was a plugin on trial.
    const bool is_monolithic = release.version < *PackageVersion::parse("0.4.26") || major == 11;
    const std::string extra = "cuda" + number + (is_monolithic ? "_pip" : "");
    return mentions("\"" + extra + "\"") || mentions("\"" + replaced(extra, "_", "-") + "\"")
               ? std::optional(std::vector{extra})
               : std::nullopt;
  }
  if (release.name.starts_with("cupy-") && mentions("\"ctk\"")) {
    return std::vector<std::string>{"ctk"};
  }
  const bool fits =
      release.version.local.empty()
          ? mentions("-cu" + number) || (release.name != "torch" && release.name != "tensorflow")
          : release.version.local.starts_with("cu" + number);
  return fits ? std::optional(release.name == "tensorflow" ? std::vector<std::string>{"and-cuda"}
                                                           : given)
              : std::nullopt;
}

// Spares the replay of a torch whose kernels cannot run.
bool may_fit_gpu(const Build& release, const Target& target) {
  const Driver& driver = *target.machine.machine.assumed;
  const std::optional<Version>& capability = driver.gpus.front().capability;
  if (!capability || release.name != "torch") {
    return true;
  }
  const catalogue::Layout& layout = catalogue::layout_of(release);
  const auto kernels = layout.find("torch/lib/libtorch_cuda.so");
  return kernels == layout.end() ||
         rules::fit_of(kernels->second.code, *capability, driver) == rules::Fit::runs;
}

}  // namespace

Requirement pinned(const Build& release, std::vector<std::string> extras) {
  return {release.name, std::move(extras), {{"==", release.version}}};
}

std::vector<Requirement> alternatives_to(const Requirement& now, int major, const Target& target) {
  const bool is_cupy = now.name.starts_with("cupy-");
  const auto& releases =
      catalogue::releases_of(is_cupy ? "cupy-cuda" + std::to_string(major) + "x" : now.name);
  const auto is_asked_for = [&](const Build& each) {
    return std::ranges::all_of(now.specifiers, [&](Specifier specifier) {
      specifier.version.local = "";
      return specifier.admits(each.version);
    });
  };
  const Build* asked = find_where(releases, [&](const Build& each) {
    return is_asked_for(each) && (now.is_exact() || target.platform.takes(each));
  });
  // JAX's patch releases are as far apart as the others' minor ones.
  const size_t parts = now.name == "jax" ? 3 : 2;
  const auto series_of = [&](const Build& each) {
    return std::vector{each.version.part(0), each.version.part(1),
                       parts == 3 ? each.version.part(2) : 0};
  };
  std::vector<std::vector<int64_t>> series;
  for (const Build& each : releases) {
    add_once(series, series_of(each));
  }
  const auto rank_of = [&](const Build& each) {
    return std::ranges::find(series, series_of(each)) - series.begin();
  };
  std::map<std::tuple<int64_t, int64_t, bool, std::string>, Requirement> ranked;
  for (const Build& each : releases) {
    const auto extras = extras_for(each, major, now.extras);
    if (!extras || has(each.flags, "yanked") || !target.platform.takes(each) ||
        !may_fit_gpu(each, target)) {
      continue;
    }
    const int64_t distance =
        asked != nullptr ? std::abs(rank_of(each) - rank_of(*asked)) : rank_of(each);
    const auto [entry, is_new] = ranked.try_emplace(
        {distance, rank_of(each), !each.index.empty(), each.version.local}, pinned(each, *extras));
    if (!is_new && asked != nullptr && std::is_eq(each.version.compare_public(asked->version))) {
      entry->second = pinned(each, *extras);
    }
  }
  std::vector<Requirement> options;
  options.reserve(ranked.size());
  for (const auto& [rank, requirement] : ranked) {
    options.push_back(requirement);
  }
  return options;
}

}  // namespace gpuwhy::repair
