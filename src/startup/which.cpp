#include "startup/which.hpp"

#include "formats/text.hpp"
#include "model/tables.hpp"
#include "startup/copies.hpp"
#include "startup/replay.hpp"

namespace gpuwhy::startup {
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

std::string why_it_loses(const Copy& copy, const Contest& contest, const Lookup& lookup) {
  if (copy.name != contest.name) {
    return "it is " + copy.name + ", and the name asked for is " + contest.name;
  }
  if (!copy.damage.empty()) {
    return copy.damage;
  }
  if (contest.load && lookup.place.stage == FoundBy::preload) {
    return "LD_PRELOAD loads the other before any search";
  }
  if (contest.load && !lookup.route) {
    return contest.load->on_behalf_of + " opens the other by its full path";
  }
  const Place* place =
      lookup.route
          ? find_where(*lookup.route,
                       [&](const Place& each) { return normal_path(each.folder) == copy.folder; })
          : nullptr;
  if (place != nullptr) {
    return contest.load ? "its folder comes later, in " + describe(*place)
                        : "the search ends before its folder";
  }
  if (contest.load && contest.users.size() > 1) {
    return contest.load->on_behalf_of +
           " does not search its folder, and a process keeps the first copy that it loads";
  }
  return "its folder is not searched";
}

void add_losers(Explorer& explorer, Contest& contest, const Lookup& lookup) {
  for (const Obstacle& obstacle : lookup.obstacles) {
    contest.losers.push_back({obstacle.path, std::nullopt, "", "it " + obstacle.reason});
  }
  const auto& cached = explorer.cached_libraries(contest.name);
  for (const Copy& copy : find_copies(explorer, contest.name, lookup.route)) {
    const bool listed_already = std::ranges::count(contest.losers, copy.path, &Contender::path) > 0;
    if (listed_already || (contest.load && contest.load->path == copy.path)) {
      continue;
    }
    const Release& release = copy.damage.empty() ? explorer.exact_release(copy.path) : copy.release;
    const bool in_cache = lookup.route && cached.contains(copy.name) && copy.damage.empty() &&
                          explorer.library(cached.at(copy.name)).real_path == copy.path;
    contest.losers.push_back(
        {copy.path, release.version, describe(release, copy.path),
         in_cache ? "ld.so.cache is searched later" : why_it_loses(copy, contest, lookup)});
  }
  for (const Place& place : lookup.route ? *lookup.route : std::vector<Place>()) {
    add_once(contest.searched,
             place.stage == FoundBy::cache ? describe(place) : normal_path(place.folder));
  }
}

Contest contest_in(const Outcome& outcome, const std::string& name, const std::string& user) {
  return {name, outcome.scenario, outcome.only_if, {user}, {}, {}, {}, {}};
}

void add_library_contests(Explorer& explorer, const Outcome& outcome, WhichAnswer& answer) {
  for (const Load& load : outcome.loads) {
    if (!matches(answer.name, load.lookup.name)) {
      continue;
    }
    Contest contest = contest_in(outcome, load.lookup.name, load.on_behalf_of);
    for (const Need& need : outcome.needs) {
      if (need.got && need.got->path == load.path) {
        add_once(contest.users, need.framework);
      }
    }
    contest.load = load;
    const Release& release = explorer.exact_release(load.path);
    contest.winner = {load.path, release.version, describe(release, load.path),
                      "it is found through " + describe(load.lookup.place)};
    add_losers(explorer, contest, load.lookup);
    answer.contests.push_back(std::move(contest));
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
      Contest contest = contest_in(outcome, failure->lookup.name, user);
      add_losers(explorer, contest, failure->lookup);
      answer.contests.push_back(std::move(contest));
    }
  }
}

Contender as_contender(const ToolCopy& copy, std::string reason) {
  return {copy.path, copy.tool.version, copy.tool.version ? copy.tool.version->text() : "",
          std::move(reason)};
}

void add_tool_contest(Explorer& explorer, const Outcome& outcome, ToolUse use,
                      WhichAnswer& answer) {
  add_tool_copies(explorer, use);
  Contest contest = contest_in(outcome, use.name, use.framework);
  contest.searched = use.folders;
  if (use.chosen) {
    contest.winner =
        as_contender(*use.chosen, "it is the first found, through " + use.chosen->found_by);
  }
  for (const ToolCopy& copy : use.others) {
    const char* place = has(use.folders, parent_of(copy.path)) ? "its folder comes later"
                                                               : "its folder is not searched";
    contest.losers.push_back(
        as_contender(copy, copy.passed_over.empty() ? place : copy.passed_over));
  }
  answer.contests.push_back(std::move(contest));
}

// A start-up that may not happen is worth showing only where somebody gets another file in it.
void drop_repeats(std::vector<Contest>& contests) {
  std::vector<Contest> kept;
  for (Contest& contest : contests) {
    const auto gets_the_same = [&](const std::string& user) {
      return std::ranges::any_of(kept, [&](const Contest& earlier) {
        return has(earlier.users, user) && earlier.name == contest.name &&
               earlier.winner.value_or(Contender()).path ==
                   contest.winner.value_or(Contender()).path;
      });
    };
    if (!std::ranges::all_of(contest.users, gets_the_same)) {
      kept.push_back(std::move(contest));
    }
  }
  contests = std::move(kept);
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
  if (answer.contests.empty()) {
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
  drop_repeats(answer.contests);
  return answer;
}

std::vector<Contest> all_contests(Explorer& explorer, const std::vector<Outcome>& outcomes) {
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
  drop_repeats(answer.contests);
  return answer.contests;
}

}  // namespace gpuwhy::startup
