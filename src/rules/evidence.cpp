#include "rules/evidence.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::rules {
namespace {

constexpr size_t kMostCopies = 3;
constexpr size_t kMostDirectories = 6;

void add_obstacles(Finding& finding, const Lookup& lookup) {
  for (const Obstacle& obstacle : lookup.obstacles) {
    finding.evidence.push_back(
        {"skips", obstacle.path + ", which " + obstacle.reason, obstacle.path});
  }
}

std::string route_in_words(const std::vector<Place>& route) {
  std::vector<std::string> stages;
  std::vector<std::string> directories;
  for (const Place& place : route) {
    add_once(stages, describe(place));
    if (place.stage == FoundBy::library_path) {
      directories.push_back(place.directory);
    }
  }
  if (directories.size() > kMostDirectories) {
    directories.resize(kMostDirectories);
    directories.emplace_back("...");
  }
  for (std::string& stage : stages) {
    stage += stage == "LD_LIBRARY_PATH" ? " (" + join(directories, ":") + ")" : "";
  }
  return listed(stages);
}

}  // namespace

std::optional<Location> start_of(const ImportChain& chain) {
  const bool has_start = !chain.empty() && !chain.front().location.file.empty();
  return has_start ? std::optional(chain.front().location) : std::nullopt;
}

Evidence file_evidence(std::string label, const std::string& path, const Release& release,
                       const std::string& remark) {
  const std::string about = describe(release, path);
  return {std::move(label),
          path + (about.empty() ? "" : "  (" + about + ")") + (remark.empty() ? "" : " " + remark),
          path};
}

void add_chain(Finding& finding, const std::string& label, const ImportChain& chain) {
  for (const ImportStep& step : chain) {
    const bool named = step.location.file.empty();
    std::string text = (named ? "the program" : describe(step.location)) +
                       (contains(step.module, ".so") ? " loads " : " imports ") + step.module;
    if (step.reach != python::Reach::always) {
      text +=
          step.reach == python::Reach::conditional ? ", under a condition" : ", inside a function";
    }
    finding.evidence.push_back(
        {&step == chain.data() ? label : "", text, step.location.file, step.location.line});
  }
}

void add_load(Finding& finding, const Need& need) {
  const Load& load = *need.got;
  if (load.path.empty()) {
    return;
  }
  finding.evidence.push_back(file_evidence("loads", load.path, load.release));
  const Place& place = load.lookup.place;
  if (place.stage == FoundBy::preload) {
    finding.evidence.push_back({"because", "LD_PRELOAD names it, and that wins over every search"});
  } else if (load.on_behalf_of != need.framework && !load.chain.empty()) {
    add_chain(finding, "because", load.chain);
    finding.evidence.push_back({"", load.on_behalf_of +
                                        " loads it first, and a process keeps the first " +
                                        need.name + " that it loads"});
    add_chain(finding, "reached", is_certain(need.chain) ? ImportChain() : need.chain);
  } else if (place.stage == FoundBy::library_path) {
    finding.evidence.push_back({"because", "LD_LIBRARY_PATH lists " + place.directory + ", and " +
                                               std::string(base_name(load.lookup.requested_by)) +
                                               " finds it there first"});
  } else if (!load.lookup.requested_by.empty()) {
    finding.evidence.push_back(
        {"because", need.framework + " finds it through " + describe(place)});
  }
  add_obstacles(finding, load.lookup);
}

void add_search(Finding& finding, const LoadFailure& failure) {
  const Lookup& lookup = failure.lookup;
  if (lookup.route) {
    finding.evidence.push_back(file_evidence("wanted", lookup.requested_by, {}, "asks for it"));
  }
  if (lookup.route && failure.kind == LoadFailure::Kind::not_found) {
    finding.evidence.push_back({"searched", route_in_words(*lookup.route)});
  } else if (!lookup.place.directory.empty() && failure.path.empty()) {
    finding.evidence.push_back({"searched", lookup.place.directory, lookup.place.directory});
  }
  add_obstacles(finding, lookup);
}

void add_copies(Finding& finding, const std::string& label, const std::vector<const Copy*>& copies,
                const std::string& remark) {
  for (size_t index = 0; index < std::min(copies.size(), kMostCopies); ++index) {
    finding.evidence.push_back(file_evidence(index == 0 ? label : "", copies[index]->path,
                                             copies[index]->release, remark));
  }
}

void add_mismatch(Finding& finding, const LoadFailure& failure) {
  const bool is_symbol = failure.kind == LoadFailure::Kind::symbol_missing;
  if (!failure.lookup.requested_by.empty()) {
    finding.evidence.push_back(file_evidence("wanted", failure.lookup.requested_by,
                                             failure.requester, "needs " + failure.detail));
  }
  if (!failure.path.empty()) {
    finding.evidence.push_back(file_evidence("loads", failure.path, failure.release, "lacks it"));
    if (failure.lookup.place.stage != FoundBy::unseen) {
      finding.evidence.push_back(
          {"because", "it is found through " + describe(failure.lookup.place)});
    }
  }
  finding.symptom = is_symbol ? "undefined symbol: " + failure.detail
                              : "version `" + failure.detail + "' not found";
}

void leave_to_system(const Outcome& outcome, Finding& finding) {
  std::erase_if(finding.evidence, [](const Evidence& each) { return each.label == "searched"; });
  finding.confidence = Confidence::possible;
  const tables::Family* family = tables::family_of(finding.subject);
  finding.message = "no package brings " + finding.subject +
                    (family != nullptr ? " (" + family->title + finding.needed + ")" : "") +
                    ", so the system must have it where " + outcome.title_of(finding.framework) +
                    " looks";
}

std::string library_title(const std::string& name) {
  const tables::Family* family = tables::family_of(name);
  return family != nullptr ? family->title : name;
}

}  // namespace gpuwhy::rules
