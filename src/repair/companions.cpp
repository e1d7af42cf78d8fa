#include "repair/companions.hpp"

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// Null where it has none.
const Requirement* requirement_on_framework(const Build& companion, const std::string& framework) {
  const std::string* text = find_where(companion.requirements, [&](const std::string& each) {
    return catalogue::parsed(each).name == framework && catalogue::parsed(each).marker.empty();
  });
  return text != nullptr ? &catalogue::parsed(*text) : nullptr;
}

// The newest release on PyPI that it admitted on the day when it came out.
const Build* built_against(const Build& companion) {
  const std::string& framework =
      registry::find(registry::of_wheel(companion.name)->companion_of)->pypi.name;
  const Requirement* bound = requirement_on_framework(companion, framework);
  return find_where(catalogue::releases_of(framework), [&](const Build& each) {
    return each.index.empty() && has(each.flags, "x86_64") && each.date <= companion.date &&
           (bound == nullptr || admits(bound->specifiers, each.version));
  });
}

}  // namespace

std::optional<int> cuda_major_of(const Build& release) {
  if (const std::string& label = release.version.local; !label.empty()) {
    return label.starts_with("cu") ? static_cast<int>(parse_integer(label.substr(2, 2)).value_or(0))
                                   : 0;
  }
  if (const registry::Entry* entry = registry::of_wheel(release.name);
      entry != nullptr && !entry->companion_of.empty()) {
    const Build* framework = built_against(release);
    return framework != nullptr ? cuda_major_of(*framework) : std::nullopt;
  }
  for (const std::string& text : release.requirements) {
    if (const auto major = cuda_major_in(catalogue::parsed(text).name)) {
      return major;
    }
  }
  return std::nullopt;
}

bool suits(const Build& companion, const Build& framework) {
  const Requirement* bound = requirement_on_framework(companion, framework.name);
  const Build* own = bound == nullptr ? built_against(companion) : nullptr;
  if (bound != nullptr
          ? !admits(bound->specifiers, framework.version)
          : own != nullptr && std::is_lt(framework.version.compare_public(own->version))) {
    return false;
  }
  const auto cuda = cuda_major_of(framework);
  const auto its_cuda = cuda_major_of(companion);
  const bool has_cpu_builds =
      std::ranges::any_of(catalogue::releases_of(companion.name),
                          [](const Build& each) { return each.version.local == "cpu"; });
  // An old release on PyPI does not tell its CUDA, but only another such fits it.
  return cuda == its_cuda || (cuda == 0 && !has_cpu_builds) ||
         (!cuda && companion.version.local.empty());
}

const Build* companion_for(const Requirement& companion, const Build& framework,
                           const catalogue::Platform& platform, const std::string& installed) {
  const auto merit = [&](const Build& each) {
    const Requirement* bound = requirement_on_framework(each, framework.name);
    return std::array{each.version.local == framework.version.local,
                      bound != nullptr && bound->is_exact(),
                      before(each.version.text, "+") == before(installed, "+")};
  };
  const Build* best = nullptr;
  for (const Build& each : catalogue::releases_of(companion.name)) {
    const bool is_at_hand = each.index.empty() || each.index == framework.index;
    if (is_at_hand && admits(companion.specifiers, each.version) && !has(each.flags, "yanked") &&
        platform.takes(each) && platform.has_wheel(each) && suits(each, framework) &&
        (best == nullptr || merit(each) > merit(*best))) {
      best = &each;
    }
  }
  return best;
}

}  // namespace gpuwhy::repair
