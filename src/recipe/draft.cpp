#include "recipe/draft.hpp"

#include "packages/registry.hpp"
#include "recipe/names.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

// Left out, or built only once the framework is there.
bool is_out(const Draft& draft, const std::string& name) {
  return draft.left_out.contains(name) ||
         std::ranges::count(draft.extensions, name, &Requirement::name) > 0;
}

}  // namespace

void accept(Draft& draft, Lock lock) {
  for (const auto& [name, package] : lock) {
    draft.preferred[name] = package.version;
  }
  draft.lock = std::move(lock);
  for (const auto& [name, package] : draft.alone) {
    if (!is_out(draft, name)) {
      draft.lock.emplace(name, package);
    }
  }
}

void reach_date(Draft& draft, const std::string& date) {
  if (!draft.cutoff.empty() && !date.empty()) {
    draft.cutoff = std::max(draft.cutoff, days_after(date, 1));
  }
}

ResolverQuestion question_for(const Draft& draft) {
  ResolverQuestion question{.python = draft.python.text(),
                            .date = draft.cutoff,
                            .requirements = {},
                            .preferred = draft.preferred,
                            .index_options = draft.index_options,
                            .of_any_date = draft.undated};
  for (const auto& [name, pin] : draft.held) {
    question.requirements.push_back(pin.text());
    if (pin.is_exact()) {
      question.of_any_date.push_back(name);
    }
  }
  for (const Requirement& each : draft.requirements) {
    if (!is_out(draft, each.name)) {
      question.requirements.push_back(draft.held.contains(each.name)
                                          ? Requirement{each.name, each.extras}.text()
                                          : each.text());
    }
  }
  for (const Requirement& each : draft.constraints) {
    if (!draft.held.contains(each.name)) {
      question.constraints.push_back(each.text());
    }
  }
  for (const auto& [name, each] : draft.overrides) {
    if (!is_out(draft, name)) {
      question.overrides.push_back((draft.held.contains(name) ? draft.held.at(name) : each).text());
    }
  }
  // Or another package would bring it back.
  std::vector<std::string> out;
  std::ranges::transform(draft.extensions, std::back_inserter(out), &Requirement::name);
  for (const auto& [name, reason] : draft.left_out) {
    out.push_back(name);
  }
  for (const std::string& name : out) {
    if (Requirement::parse(name)) {
      question.overrides.push_back(name + " ; sys_platform == 'none'");
    }
  }
  return question;
}

Requirement* Draft::requirement_on(std::string_view name) {
  return find_where(requirements, [&](const Requirement& each) { return each.name == name; });
}

void Draft::require(const Requirement& requirement) {
  Requirement* same = requirement_on(requirement.name);
  if (same == nullptr) {
    requirements.push_back(requirement);
    return;
  }
  for (const std::string& extra : requirement.extras) {
    add_once(same->extras, extra);
  }
  same->url = requirement.url.empty() ? same->url : requirement.url;
  same->specifiers.insert(same->specifiers.end(), requirement.specifiers.begin(),
                          requirement.specifiers.end());
  same->specifiers.resize(same->url.empty() ? same->specifiers.size() : 0);
}

void Draft::leave_out(const std::string& name, const std::string& reason) {
  left_out[name] = reason;
  held.erase(name);
}

std::vector<Version> breaks_after(const std::string& name, const std::string& version) {
  constexpr int kFirstYear = 2000;
  const Version own = Version::parse(version).value_or(Version());
  const registry::Entry* entry = registry::of_wheel(name);
  std::vector<Version> breaks = entry != nullptr ? entry->breaks_at : std::vector<Version>();
  std::erase_if(breaks, [&](const Version& each) { return each <= own; });
  if (own.part(0) < kFirstYear) {
    breaks.push_back({own.part(0) + 1});
  }
  return breaks;
}

bool is_later(const std::string& version, const std::string& other) {
  const auto one = PackageVersion::parse(version);
  const auto two = PackageVersion::parse(other);
  return one && two && std::is_gt(one->compare_public(*two));
}

}  // namespace gpuwhy::recipe
