#include "replay/which.hpp"

#include "model/tables.hpp"
#include "replay/copies.hpp"
#include "replay/replay.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// "cuDNN", "libcudnn" and "libcudnn.so" all stand for any libcudnn.so.N.
std::string stem_for(const std::string& query) {
  for (const tables::Family& family : tables::families()) {
    if (family.key == lowered(query)) {
      return family.files.front();
    }
  }
  return tables::library_stem(query.starts_with("lib") || contains(query, ".so") ? query
                                                                                 : "lib" + query);
}

bool matches(const std::string& query, std::string_view name) {
  return contains(query, ".so.") ? name == query : tables::library_stem(name) == stem_for(query);
}

std::string why_it_loses(const Copy& copy, const WhichSearch& search, const Lookup& lookup) {
  if (copy.name != search.name) {
    return "it is " + copy.name + ", and the name asked for is " + search.name;
  }
  if (!copy.damage.empty()) {
    return copy.damage;
  }
  if (search.load && lookup.place.stage == FoundBy::preload) {
    return "LD_PRELOAD loads the other before any search";
  }
  if (search.load && !lookup.route) {
    return search.load->on_behalf_of + " opens the other by its full path";
  }
  const Place* place = lookup.route
                           ? find_where(*lookup.route,
                                        [&](const Place& each) {
                                          return normal_path(each.directory) == copy.directory;
                                        })
                           : nullptr;
  if (place != nullptr) {
    return search.load ? "its directory comes later, in " + describe(*place)
                       : "the search ends before its directory";
  }
  if (search.load && search.users.size() > 1) {
    return search.load->on_behalf_of +
           " does not search its directory, and a process keeps the first copy that it loads";
  }
  return "its directory is not searched";
}

void add_losers(Explorer& explorer, WhichSearch& search, const Lookup& lookup) {
  for (const Obstacle& obstacle : lookup.obstacles) {
    search.losers.push_back({obstacle.path, std::nullopt, "", "it " + obstacle.reason});
  }
  const auto& cached = explorer.cached_libraries(search.name);
  for (const Copy& copy : find_copies(explorer, search.name, lookup.route)) {
    const bool listed_already = std::ranges::count(search.losers, copy.path, &WhichCopy::path) > 0;
    if (listed_already || (search.load && search.load->path == copy.path)) {
      continue;
    }
    const Release& release = copy.damage.empty() ? explorer.exact_release(copy.path) : copy.release;
    const bool in_cache = lookup.route && cached.contains(copy.name) && copy.damage.empty() &&
                          explorer.library(cached.at(copy.name)).real_path == copy.path;
    search.losers.push_back(
        {copy.path, release.version, describe(release, copy.path),
         in_cache ? "ld.so.cache is searched later" : why_it_loses(copy, search, lookup)});
  }
  for (const Place& place : lookup.route ? *lookup.route : std::vector<Place>()) {
    add_once(search.searched,
             place.stage == FoundBy::cache ? describe(place) : normal_path(place.directory));
  }
}

WhichSearch contest_in(const Outcome& outcome, const std::string& name, const std::string& user) {
  return {name, outcome.scenario, outcome.only_if, {user}, {}, {}, {}, {}};
}

void add_library_contests(Explorer& explorer, const Outcome& outcome, WhichAnswer& answer) {
  for (const Load& load : outcome.loads) {
    if (!matches(answer.name, load.lookup.name)) {
      continue;
    }
    WhichSearch search = contest_in(outcome, load.lookup.name, load.on_behalf_of);
    for (const Need& need : outcome.needs) {
      if (need.got && need.got->path == load.path) {
        add_once(search.users, need.framework);
      }
    }
    search.load = load;
    const Release& release = explorer.exact_release(load.path);
    search.winner = {load.path, release.version, describe(release, load.path),
                     "it is found through " + describe(load.lookup.place)};
    add_losers(explorer, search, load.lookup);
    answer.searches.push_back(std::move(search));
  }
  std::vector<std::pair<std::string, const LoadFailure*>> failures;
  failures.reserve(outcome.needs.size());
  for (const Need& need : outcome.needs) {
    failures.emplace_back(need.framework, need.failure ? &*need.failure : nullptr);
  }
  if (outcome.driver && outcome.driver->failure) {
    failures.emplace_back(outcome.driver->framework, &*outcome.driver->failure);
  }
  for (const auto& [user, failure] : failures) {
    if (failure != nullptr && matches(answer.name, failure->lookup.name)) {
      WhichSearch search = contest_in(outcome, failure->lookup.name, user);
      add_losers(explorer, search, failure->lookup);
      answer.searches.push_back(std::move(search));
    }
  }
}

WhichCopy as_contender(const ToolCopy& copy, std::string reason) {
  return {copy.path, copy.tool.version, copy.tool.version ? copy.tool.version->text() : "",
          std::move(reason)};
}

void add_tool_contest(Explorer& explorer, const Outcome& outcome, ToolUse use,
                      WhichAnswer& answer) {
  add_tool_copies(explorer, use);
  WhichSearch search = contest_in(outcome, use.name, use.framework);
  search.searched = use.directories;
  if (use.chosen) {
    search.winner =
        as_contender(*use.chosen, "it is the first found, through " + use.chosen->found_by);
  }
  for (const ToolCopy& copy : use.others) {
    const char* place = has(use.directories, parent_of(copy.path))
                            ? "its directory comes later"
                            : "its directory is not searched";
    search.losers.push_back(
        as_contender(copy, copy.passed_over.empty() ? place : copy.passed_over));
  }
  answer.searches.push_back(std::move(search));
}

// A start-up that may not happen is worth showing only where somebody gets another file in it.
void drop_repeats(std::vector<WhichSearch>& searches) {
  std::vector<WhichSearch> kept;
  for (WhichSearch& search : searches) {
    const auto gets_the_same = [&](const std::string& user) {
      return std::ranges::any_of(kept, [&](const WhichSearch& earlier) {
        return has(earlier.users, user) && earlier.name == search.name &&
               earlier.winner.value_or(WhichCopy()).path ==
                   search.winner.value_or(WhichCopy()).path;
      });
    };
    if (!std::ranges::all_of(search.users, gets_the_same)) {
      kept.push_back(std::move(search));
    }
  }
  searches = std::move(kept);
}

}  // namespace

WhichAnswer which(Explorer& explorer, const std::vector<Outcome>& outcomes,
                  const std::string& name) {
  WhichAnswer answer{name, {}};
  for (const Outcome& outcome : outcomes) {
    for (const ToolUse& use : outcome.tools) {
      if (use.name == name) {
        add_tool_contest(explorer, outcome, use, answer);
      }
    }
    add_library_contests(explorer, outcome, answer);
  }
  // Where no import loads it, the answer is what a plain dlopen from Python would get.
  if (answer.searches.empty()) {
    std::vector<std::string> names;
    for (const Copy& copy : find_copies(explorer, stem_for(name) + ".so", nullptr)) {
      add_once(names, copy.name);
    }
    for (const std::string& each : contains(name, ".so") ? std::vector{name} : names) {
      Outcome outcome = *replay(explorer, {.opens = each});
      outcome.only_if = "Python opens it by name; no import does";
      add_library_contests(explorer, outcome, answer);
    }
  }
  drop_repeats(answer.searches);
  return answer;
}

std::vector<WhichSearch> all_searches(Explorer& explorer, const std::vector<Outcome>& outcomes) {
  WhichAnswer answer;
  for (const Outcome& outcome : outcomes) {
    std::vector<std::string> names;
    const auto note = [&](const std::string& name) {
      if (tables::family_of(name) != nullptr) {
        add_once(names, tables::library_stem(name));
      }
    };
    for (const Load& load : outcome.loads) {
      note(load.lookup.name);
    }
    for (const Need& need : outcome.needs) {
      note(need.failure ? need.failure->lookup.name : "");
    }
    note(outcome.driver && outcome.driver->failure ? outcome.driver->failure->lookup.name : "");
    for (const std::string& name : names) {
      answer.name = name;
      add_library_contests(explorer, outcome, answer);
    }
    for (const ToolUse& use : outcome.tools) {
      add_tool_contest(explorer, outcome, use, answer);
    }
  }
  drop_repeats(answer.searches);
  return answer.searches;
}

}  // namespace gpuwhy::replay
