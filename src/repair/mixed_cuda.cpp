#include "repair/search.hpp"

#include <set>

#include <fmt/format.h>

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

std::optional<int> cuda_of_wheel(const Release& release) {
  const Owner* owner = release.owner();
  return owner != nullptr && owner->name.starts_with("nvidia-") ? cuda_major_in(owner->name)
                                                                : std::nullopt;
}

// For each file that a framework gets though it is another CUDA's, the two majors.
std::map<std::string, std::set<int>> mixed_files(const Trial& trial) {
  std::map<std::string, std::set<int>> majors;
  for (const Outcome& outcome : trial.outcomes) {
    for (const Need& need : outcome.needs) {
      const FrameworkUse* user = outcome.framework(need.framework);
      const tables::Family* family = tables::family_of(need.name);
      if (user != nullptr && user->cuda && need.got && family != nullptr && family->keeps_suffix) {
        majors[need.got->path].insert(
            {user->cuda->part(0), cuda_of_wheel(need.got->release).value_or(user->cuda->part(0))});
      }
    }
  }
  std::erase_if(majors, [](const auto& each) { return each.second.size() < 2; });
  return majors;
}

// The majors that meet in one process through this edit. Fewer than two where none do.
std::set<int> newly_mixed_majors(const Trial& before, const Trial& after) {
  const auto earlier = mixed_files(before);
  for (const auto& [path, majors] : mixed_files(after)) {
    if (!earlier.contains(path) || earlier.at(path) != majors) {
      return majors;
    }
  }
  for (const Outcome& outcome : after.outcomes) {
    std::set<int> majors;
    bool has_changed = false;
    for (const FrameworkUse& use : outcome.frameworks) {
      const FrameworkUse* was = before.framework(use.name);
      if (use.cuda && !use.kept_off_gpu) {
        majors.insert(use.cuda->part(0));
        has_changed = has_changed || was == nullptr || was->cuda != use.cuda;
      }
    }
    // A pair that only the survey thought of is no reason to hold one framework back.
    if (majors.size() > 1 && has_changed && (outcome.only_if.empty() || after.world.program)) {
      return majors;
    }
  }
  return {};
}

// Their functions have the same names, and either may be given the other's.
bool has_two_cudnns(const Trial& trial) {
  return std::ranges::any_of(trial.outcomes, [&](const Outcome& outcome) {
    std::set<std::string> names;
    for (const Need& need : outcome.needs) {
      if (need.got && need.name.starts_with("libcudnn.so.")) {
        names.insert(need.name);
      }
    }
    return names.size() > 1 && (outcome.only_if.empty() || trial.world.program);
  });
}

}  // namespace

std::string newly_mixed(const Trial& before, const Trial& after) {
  if (const std::set<int> majors = newly_mixed_majors(before, after); majors.size() > 1) {
    return fmt::format("CUDA {} and {}", *majors.begin(), *majors.rbegin());
  }
  return has_two_cudnns(after) && !has_two_cudnns(before) ? "cuDNN 8 and 9" : "";
}

}  // namespace gpuwhy::repair
