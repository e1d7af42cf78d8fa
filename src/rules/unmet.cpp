#include "rules/unmet.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "rules/advice.hpp"
#include "rules/evidence.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

using Kind = LoadFailure::Kind;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

// Another major that only the system has does not show that the user installed the wrong one.
bool was_put_there(const Unmet& unmet, const Copy& copy) {
  const Route& route = unmet.need.failure->lookup.route;
  return unmet.outcome.from_log || unmet.world.in_environment(copy.directory + "/") ||
         (route && std::ranges::any_of(*route, [&](const Place& place) {
            return place.stage == FoundBy::library_path &&
                   normal_path(place.directory) == copy.directory;
          }));
}

Cause cause_of_absence(const Unmet& unmet) {
  if (!unmet.need.failure->lookup.obstacles.empty()) {
    return Cause::unloadable;
  }
  if (unmet.has_misfit_intruder()) {
    return Cause::mixed;
  }
  if (unmet.other_cuda_than(unmet.need.failure->built_on)) {
    return Cause::package_skew;
  }
  const bool other_major =
      std::ranges::any_of(unmet.copies_of_other_majors(),
                          [&](const Copy* copy) { return was_put_there(unmet, *copy); });
  return other_major && unmet.copies_that_would_do().empty() ? Cause::wrong_major : Cause::missing;
}

Cause cause_of_mismatch(const LoadFailure& failure) {
  if (starts_with_any(failure.detail, {"GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "GOMP_", "OMP_"})) {
    return Cause::system_runtime;
  }
  const std::vector<Owner>& owners = failure.release.owners;
  if (tables::family_of(failure.path) != nullptr && failure.release.owner() != nullptr &&
      std::ranges::none_of(owners, &Owner::conda) && !std::ranges::all_of(owners, &Owner::intact)) {
    return Cause::overwritten;
  }
  if (tables::family_of(failure.path) != nullptr ||
      tables::family_of(failure.lookup.requested_by) != nullptr) {
    return Cause::mixed;
  }
  return registry::of_symbol(failure.detail) != nullptr ? Cause::package_skew : Cause::unloadable;
}

std::optional<Cause> cause_of(const Unmet& unmet) {
  const Need& need = unmet.need;
  if (need.got && !need.got->release.child_error.empty()) {
    return Cause::unloadable;
  }
  if (need.met()) {
    return std::nullopt;
  }
  if (need.must_match_sibling) {
    return Cause::mixed;
  }
  if (!need.failure) {
    const bool same_major = need.got->release.version->part(0) == need.range->lowest.part(0);
    return same_major ? Cause::too_old : Cause::wrong_major;
  }
  switch (need.failure->kind) {
    case Kind::not_found: return cause_of_absence(unmet);
    case Kind::executable_stack:
    case Kind::unusable: return Cause::unloadable;
    default: return cause_of_mismatch(*need.failure);
  }
}

// Such as a CUDA that was never installed, or one old toolkit that supplies several libraries.
bool share_cause(const Unmet& first, const Unmet& second) {
  const auto is_absent = [](const Unmet& each) {
    return cause_of(each) == Cause::missing || cause_of(each) == Cause::wrong_major;
  };
  const auto& left = first.need.got;
  const auto& right = second.need.got;
  const bool same_directory = left && right && parent_of(left->path) == parent_of(right->path);
  const Intruder* intruder = second.intruder();
  const bool is_same_intrusion =
      intruder != nullptr && ((left && parent_of(left->path) == parent_of(intruder->path)) ||
                              (first.intruder() != nullptr &&
                               parent_of(first.intruder()->path) == parent_of(intruder->path)));
  return first.need.framework == second.need.framework &&
         (is_same_intrusion || (is_absent(first) && is_absent(second)) ||
          (cause_of(first) == cause_of(second) &&
           (same_directory || first.subject() == second.subject())));
}

Finding begin_finding(const Unmet& unmet) {
  const Need& need = unmet.need;
  Finding finding{
      .confidence = need.confidence, .subject = unmet.subject(), .framework = need.framework};
  finding.severity = need.only_for.empty() ? Severity::error : Severity::warning;
  finding.step = need.step;
  finding.symptom = need.symptom;
  finding.location = start_of(need.got && !need.got->chain.empty() ? need.got->chain : need.chain);
  if (need.range && finding.subject == need.name) {
    finding.needed = need.range->specifier();
  }
  return finding;
}

// It comes first, since any other fix would leave the intruder in the process.
void blame_intruder(const World& world, const Intruder& intruder, Finding& finding) {
  const bool is_preloaded = intruder.place.stage == FoundBy::preload;
  finding.evidence.push_back({"through",
                              intruder.path + (is_preloaded ? ", which LD_PRELOAD names"
                                                            : ", from " + intruder.place.directory +
                                                                  " in LD_LIBRARY_PATH"),
                              intruder.path});
  const DropPathEntry drop = dropping(world, intruder.name, intruder.place);
  std::erase_if(finding.fixes, [&](const Fix& each) {
    return each.find<DropPathEntry>() != nullptr && each.find<DropPathEntry>()->entry == drop.entry;
  });
  finding.fixes.emplace(finding.fixes.begin(), drop);
}

void end_finding(const Unmet& unmet, Finding& finding) {
  if (const Intruder* intruder = unmet.intruder()) {
    blame_intruder(unmet.world, *intruder, finding);
  }
  std::vector<std::string>& others = finding.other_subjects;
  for (const Need* need : unmet.also) {
    add_once(others, Unmet{unmet.world, unmet.outcome, *need}.subject());
  }
  std::erase(others, finding.subject);
  if (!others.empty()) {
    finding.evidence.push_back({"also", "the same goes for " + listed(others)});
  }
  if (!unmet.need.only_for.empty()) {
    finding.message += ". Only " + unmet.need.only_for + " will fail";
  }
  if (unmet.need.confidence == Confidence::possible && cause_of(unmet) != Cause::package_skew) {
    finding.evidence.push_back(
        {"unless", unmet.who() + " loads it by a path that it works out while it runs"});
  }
}

}  // namespace

const Intruder* Unmet::intruder() const {
  if (need.failure) {
    return need.failure->lookup.intruder.get();
  }
  return need.got ? need.got->lookup.intruder.get() : nullptr;
}

bool Unmet::has_misfit_intruder() const {
  const bool misses_something =
      need.failure && need.failure->kind == Kind::not_found && intruder() != nullptr;
  const tables::Family* family = misses_something ? tables::family_of(intruder()->name) : nullptr;
  return family != nullptr && (other_cuda_than(need.framework) ||
                               std::ranges::any_of(outcome.loads, [&](const Load& load) {
                                 return tables::family_of(load.lookup.name) == family &&
                                        parent_of(load.path) != parent_of(intruder()->path);
                               }));
}

std::optional<int> Unmet::other_cuda_than(const std::string& framework) const {
  const FrameworkUse* use = outcome.framework(framework);
  const std::string& name = need.failure->lookup.name;
  const tables::Family* family = tables::family_of(name);
  if (use == nullptr || !use->cuda || family == nullptr || family->keeps_suffix ||
      after(family->soname(use->cuda->part(0)), ".so.") == after(name, ".so.")) {
    return std::nullopt;
  }
  for (const auto& [major, suffix] : family->suffixes) {
    if (after(name, ".so.") == suffix && major != use->cuda->part(0)) {
      return major;
    }
  }
  return std::nullopt;
}

std::string Unmet::subject() const {
  if (!need.failure) {
    return need.name;
  }
  if (has_misfit_intruder()) {
    return intruder()->name;
  }
  const Lookup& lookup = need.failure->lookup;
  if (!lookup.name.empty()) {
    return lookup.name;
  }
  return lookup.requested_by.empty() ? need.name : std::string(base_name(lookup.requested_by));
}

std::vector<const Copy*> Unmet::copies_that_would_do() const {
  std::vector<const Copy*> found;
  const bool has_range = need.range && subject() == need.name;
  for (const Copy& copy : need.copies) {
    const std::optional<Version>& version = copy.release.version;
    if (copy.name == subject() && copy.damage.empty() &&
        (!has_range || (version && need.range->admits(*version)))) {
      found.push_back(&copy);
    }
  }
  return found;
}

std::vector<const Copy*> Unmet::copies_of_other_majors() const {
  std::vector<const Copy*> found;
  const auto wanted = Version::parse(after(subject(), ".so."));
  for (const Copy& copy : need.copies) {
    const auto major = Version::parse(after(copy.name, ".so."));
    if (wanted && major && major->part(0) != wanted->part(0)) {
      found.push_back(&copy);
    }
  }
  return found;
}

std::vector<Finding> for_each_unmet(const World& world, const Outcome& outcome, Cause cause,
                                    void (*describe)(const Unmet&, Finding&)) {
  std::vector<Unmet> causes;
  for (const Need& need : outcome.needs) {
    const Unmet unmet{world, outcome, need};
    if (!cause_of(unmet)) {
      continue;
    }
    if (Unmet* first =
            find_where(causes, [&](const Unmet& each) { return share_cause(each, unmet); })) {
      first->also.push_back(&need);
    } else {
      causes.push_back(unmet);
    }
  }
  std::vector<Finding> findings;
  for (const Unmet& unmet : causes) {
    if (cause_of(unmet) == cause) {
      Finding& finding = findings.emplace_back(begin_finding(unmet));
      describe(unmet, finding);
      end_finding(unmet, finding);
    }
  }
  return findings;
}

}  // namespace gpuwhy::rules
