#include "plan/repin.hpp"

#include "packages/registry.hpp"
#include "repair/alternatives.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

bool moves(const Requirement& from, const Requirement& to) {
  return from.is_exact() && to.is_exact() &&
         std::is_neq(from.specifiers.front().version.compare_public(to.specifiers.front().version));
}

// An index that one pin needs is open to all.
void open_indexes(const std::vector<Wanted>& wanted, catalogue::Platform& platform) {
  for (const Wanted& each : wanted) {
    const Specifiers& specifiers = each.requirement.specifiers;
    if (specifiers.empty() || specifiers.front().version.local.empty()) {
      continue;
    }
    for (const Build& release : catalogue::releases_of(each.requirement.name)) {
      if (release.version == specifiers.front().version) {
        add_once(platform.indexes, release.index);
      }
    }
  }
}

class Repinner {
 public:
  Repinner(const std::vector<Wanted>& given, const std::vector<Requirement>& pins)
      : given_(given), wanted_(given) {
    const auto is_framework = [](const Requirement& each) {
      return registry::framework_in(each.name) != nullptr;
    };
    // In the output of pip freeze, they would hold the old framework in place.
    if (std::ranges::any_of(pins, is_framework) && std::ranges::count_if(given, only_follows) > 2) {
      for (Wanted& each : wanted_) {
        if (only_follows(each)) {
          each.only_constrains = true;
          each.requirement.specifiers.clear();
        }
      }
    }
    for (const Requirement& pin : pins) {
      put(pin);
    }
  }

  Repin run(Target target) {
    open_indexes(wanted_, target.platform);
    Repin repin{{}, forecast(target, wanted_)};
    while (loosen_one_of(repin.forecast.clashing)) {
      repin.forecast = forecast(target, wanted_);
    }
    for (size_t index = 0; index < wanted_.size(); ++index) {
      pin_again(index, repin);
    }
    repin.wanted = std::move(wanted_);
    return repin;
  }

 private:
  void put(const Requirement& pin) {
    const registry::Entry* framework = registry::framework_in(pin.name);
    const auto same = std::ranges::find_if(wanted_, [&](const Wanted& each) {
      return !each.only_constrains &&
             (framework != nullptr ? framework->is_wheel(each.requirement.name)
                                   : each.requirement.name == pin.name);
    });
    const auto index = static_cast<size_t>(same - wanted_.begin());
    if (pin.specifiers.empty() && (same == wanted_.end() || same->requirement.specifiers.empty())) {
      return;
    }
    (same != wanted_.end() ? *same : wanted_.emplace_back()).requirement = pin;
    (pin.specifiers.empty() ? loosened_ : held_).push_back(index);
  }

  // Takes the pin off one package that is no framework, which then follows the others.
  bool loosen_one_of(const std::vector<size_t>& clashing) {
    const size_t* index = find_where(clashing, [&](size_t each) {
      const Wanted& one = wanted_[each];
      return !has(held_, each) && !one.requirement.specifiers.empty() &&
             (registry::framework_in(one.requirement.name) == nullptr || one.only_constrains);
    });
    if (index != nullptr) {
      wanted_[*index].requirement.specifiers.clear();
      loosened_.push_back(*index);
    }
    return index != nullptr;
  }

  void pin_again(size_t index, Repin& repin) {
    Requirement& requirement = wanted_[index].requirement;
    const Wanted* given = index < given_.size() ? &given_[index] : nullptr;
    const Build* chosen = catalogue::build_named(repin.forecast.releases, requirement.name);
    const bool follows = given != nullptr && only_follows(*given) &&
                         wanted_[index].only_constrains && requirement.specifiers.empty();
    if (follows) {
      requirement = chosen != nullptr ? pinned(*chosen, requirement.extras) : Requirement();
      return;
    }
    if (has(loosened_, index) && chosen != nullptr) {
      requirement = pinned(*chosen, requirement.extras);
    }
    repin.changes += given == nullptr || requirement.text() != given->requirement.text() ? 1U : 0U;
    repin.moves += given != nullptr && moves(given->requirement, requirement) ? 1U : 0U;
  }

  const std::vector<Wanted>& given_;
  std::vector<Wanted> wanted_;
  std::vector<size_t> held_;
  std::vector<size_t> loosened_;
};

}  // namespace

Repin with_pip_pins(Target target, const std::vector<Wanted>& given,
                    const std::vector<Requirement>& pins) {
  target.is_locked = false;
  return Repinner(given, pins).run(std::move(target));
}

bool only_follows(const Wanted& wanted) {
  const std::string& name = wanted.requirement.name;
  const registry::Entry* entry = registry::of_wheel(name);
  const bool is_part = entry != nullptr && (entry->role == registry::Role::backend ||
                                            (entry->has_part(name) && name != entry->pypi.core));
  return wanted.requirement.is_exact() &&
         (name.starts_with("nvidia-") || name.starts_with("cuda-") || is_part);
}

}  // namespace gpuwhy::repair
