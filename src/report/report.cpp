#include "report/report.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

bool fails_in(const Outcome& outcome, const FrameworkUse& framework) {
  return std::ranges::any_of(outcome.needs, [&](const Need& need) {
    return need.framework == framework.name && !need.met();
  });
}

}  // namespace

std::string shortened(const World& world, const std::string& text) {
  const std::string site = world.python.own_site();
  return site.empty() ? text : replaced(text, site + "/", std::string(base_name(site)) + "/");
}

std::vector<std::pair<const FrameworkUse*, const Outcome*>> Report::frameworks() const {
  std::vector<std::pair<const FrameworkUse*, const Outcome*>> found;
  for (const Outcome& outcome : outcomes) {
    for (const FrameworkUse& framework : outcome.frameworks) {
      auto* earlier =
          find_where(found, [&](const auto& each) { return each.first->name == framework.name; });
      if (earlier == nullptr) {
        found.emplace_back(&framework, &outcome);
      } else if (from_log && fails_in(outcome, framework) &&
                 !fails_in(*earlier->second, framework)) {
        *earlier = {&framework, &outcome};
      }
    }
  }
  return found;
}

std::vector<const Outcome*> Report::listed_outcomes() const {
  std::vector<const Outcome*> listed;
  const auto firsts = frameworks();
  for (const Outcome& outcome : outcomes) {
    const bool adds_framework =
        std::ranges::any_of(firsts, [&](const auto& each) { return each.second == &outcome; });
    const bool fails = std::ranges::any_of(diagnosis.findings, [&](const Finding& finding) {
      return finding.only_if == outcome.only_if;
    });
    if ((outcome.only_if.empty() || adds_framework || fails) &&
        std::ranges::count(listed, outcome.scenario, &Outcome::scenario) == 0) {
      listed.push_back(&outcome);
    }
  }
  return listed;
}

bool Report::lists(const SeenLibrary& library) const {
  return !library.inherited && (all_loads || tables::family_of(library.lookup.name) != nullptr);
}

bool Report::lists(const Load& load) const {
  return load.phase != Phase::later && load.lookup.place.stage != FoundBy::program &&
         (all_loads || tables::family_of(load.lookup.name) != nullptr);
}

}  // namespace gpuwhy::report
