#include "repair/alternatives.hpp"

#include "formats/packaging/metadata.hpp"
#include "packages/conda_solver.hpp"
#include "packages/registry.hpp"
#include "rules/kernels.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// The extra that brings the libraries of this CUDA major. Absent where the release has none.
std::optional<std::vector<std::string>> extras_for(const registry::OnPypi& pypi,
                                                   const Build& release, int major,
                                                   const std::vector<std::string>& given) {
  using CudaIn = registry::OnPypi::CudaIn;
  const std::string number = std::to_string(major);
  const auto mentions = [&](const std::string& text) {
    return std::ranges::any_of(release.requirements,
                               [&](const std::string& each) { return contains(each, text); });
  };
  const bool fits = release.version.local.empty()
                        ? pypi.cuda_in != CudaIn::requirements || mentions("-cu" + number)
                        : release.version.local.starts_with("cu" + number);
  if (!fits && pypi.cuda_in != CudaIn::extra) {
    return std::nullopt;
  }
  for (const registry::Extra& extra : pypi.extras) {
    const std::string name = registry::for_cuda(extra.name, major);
    if (extra.releases.admits(Version::parse(release.version.text).value_or(Version())) &&
        (mentions("\"" + name + "\"") || mentions("\"" + normal_package_name(name) + "\""))) {
      return std::vector{name};
    }
  }
  return pypi.cuda_in != CudaIn::extra ? std::optional(given) : std::nullopt;
}

// Spares the replay of a release whose kernels cannot run.
bool may_fit_gpu(const registry::OnPypi& pypi, const Build& release, const Target& target) {
  const Driver& driver = *target.machine.machine.assumed;
  const std::optional<Version>& capability = driver.gpus.front().capability;
  if (!capability || pypi.kernels.empty()) {
    return true;
  }
  const catalogue::Layout& layout = catalogue::layout_of(release);
  const auto kernels = layout.find(pypi.kernels);
  return kernels == layout.end() ||
         rules::fit_of(kernels->second.code, *capability,
                       DriverUse{"", 0, driver, {}, {}, {}, {}}) == rules::Fit::runs;
}

}  // namespace

Requirement pinned(const Build& release, std::vector<std::string> extras) {
  return {release.name, std::move(extras), {{"==", release.version}}};
}

std::vector<Requirement> alternatives_to(const Requirement& now, int major, const Target& target) {
  const registry::OnPypi& pypi = registry::framework_in(now.name)->pypi;
  const auto& releases = catalogue::releases_of(registry::for_cuda(pypi.name, major));
  const auto is_asked_for = [&](const Build& each) {
    return std::ranges::all_of(now.specifiers, [&](Specifier specifier) {
      specifier.version.local = "";
      return specifier.admits(each.version);
    });
  };
  const Build* asked = find_where(releases, [&](const Build& each) {
    return is_asked_for(each) && (now.is_exact() || target.platform.takes(each));
  });

  const auto series_of = [&](const Build& each) {
    return std::vector{each.version.part(0), each.version.part(1),
                       pypi.series > 2 ? each.version.part(2) : 0};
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
    const auto extras = extras_for(pypi, each, major, now.extras);
    if (!extras || has(each.flags, "yanked") || !target.platform.takes(each) ||
        !may_fit_gpu(pypi, each, target)) {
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

bool is_on_pypi(const Requirement& option) {
  const auto needs_index = [&](const registry::Extra& extra) {
    return extra.needs_index && std::ranges::any_of(kCudaMajors, [&](int major) {
             return has(option.extras, registry::for_cuda(extra.name, major));
           });
  };
  return option.specifiers.front().version.local.empty() &&
         std::ranges::none_of(registry::framework_in(option.name)->pypi.extras, needs_index);
}

bool reaches_all(const catalogue::Platform& platform, const catalogue::Builds& releases) {
  const auto host_of = [](const std::string& address) {
    return before(after(address, "://"), "/");
  };
  return std::ranges::all_of(releases, [&](const Build* each) {
    return each->index.empty() ||
           std::ranges::count(platform.indexes, host_of(each->index), host_of) > 0;
  });
}

std::vector<std::string> cuda_pins_near(const std::string& name,
                                        const std::vector<CondaSpec>& asked,
                                        std::optional<int> major, const Target& target) {
  const std::vector<Build>& builds = catalogue::conda_builds_of(name);
  std::vector<PackageVersion> versions;
  for (const Build& build : builds) {
    add_once(versions, build.version);
  }
  const auto start = std::ranges::find_if(versions, [&](const PackageVersion& version) {
    return std::ranges::all_of(asked, [&](const CondaSpec& each) { return each.admits(version); });
  });
  std::multimap<int64_t, std::string> ranked;
  for (const Build& build : builds) {
    if (const std::string variant = variant_of(build.build);
        !variant.empty() && (!major || variant.starts_with("cuda" + std::to_string(*major)))) {
      ranked.emplace(std::abs(std::ranges::find(versions, build.version) -
                              (start != versions.end() ? start : versions.begin())),
                     name + "=" + build.version.text + "=" + variant + "*");
    }
  }
  std::vector<std::string> pins;
  for (const auto& [distance, pin] : ranked) {
    if (!has(pins, pin) && catalogue::solve(target.platform, target.machine.machine.assumed->cuda,
                                            {*CondaSpec::parse(pin)})) {
      pins.push_back(pin);
    }
  }
  return pins;
}

std::string variant_of(std::string_view build) {
  const std::string_view variant = build.substr(0, build.find_first_not_of("0123456789", 4));
  return variant.starts_with("cuda") && variant.size() > 4 ? std::string(variant) : "";
}

std::string conda_framework_of(const std::string& name) {
  const registry::Entry* entry = registry::framework_in_conda(name);
  return entry != nullptr && !catalogue::conda_builds_of(entry->conda.name).empty()
             ? entry->conda.name
             : "";
}

bool is_metapackage(const std::string& name) {
  const registry::Entry* entry = registry::of_conda(name);
  return entry != nullptr && has(entry->conda.metapackages, name);
}

}  // namespace gpuwhy::repair
