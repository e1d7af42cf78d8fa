#include "recipe/proposal.hpp"

#include "formats/packaging/metadata.hpp"
#include "model/tables.hpp"
#include "recipe/names.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

constexpr int kFirstPython = 7;
constexpr int kLastPython = 15;

bool allows_python(const Specifiers& specifiers, int minor) {
  return admits(specifiers, *PackageVersion::parse("3." + std::to_string(minor) + ".99")) ||
         std::ranges::any_of(specifiers, [&](const Specifier& each) {
           return each.relation == "==" && each.version.part(1) == minor;
         });
}

const Specifier* exact_in(const Requirement& requirement) {
  return find_where(requirement.specifiers,
                    [](const Specifier& each) { return each.relation == "=="; });
}

// The catalogue's guess of what the author had.
Lock estimate_offline(const Draft& draft, const catalogue::Platform& platform) {
  Lock lock;
  for (const Requirement& each : draft.requirements) {
    const auto& releases = catalogue::releases_of(each.name);
    const auto is_admitted = [&](const catalogue::Build& release) {
      return release.index.empty() && admits(each.specifiers, release.version) &&
             admits(release.python, *PackageVersion::parse(draft.python.text() + ".99"));
    };
    const auto* dated = find_where(releases, [&](const auto& release) {
      return is_admitted(release) && release.date <= draft.cutoff &&
             (exact_in(each) != nullptr || platform.has_wheel(release));
    });
    const auto oldest = std::find_if(releases.rbegin(), releases.rend(), is_admitted);
    if (const auto locked = draft.preferred.find(each.name); locked != draft.preferred.end()) {
      lock[each.name] = {locked->second};
    } else if (dated != nullptr) {
      lock[each.name] = {dated->version.text};
    } else if (exact_in(each) != nullptr) {
      lock[each.name] = {exact_in(each)->version.text};
    } else if (oldest != releases.rend() && oldest != releases.rbegin()) {
      lock[each.name] = {oldest->version.text};
    }
  }
  return lock;
}

// PyPI has lost the old releases of some frameworks' parts, and the fit chooses them anyway.
Result<Lock> estimate_online(const Draft& asked, const catalogue::Platform& platform,
                             Solver& solver) {
  Draft draft = asked;
  for (const registry::Entry& entry : registry::entries()) {
    if (entry.has_part(entry.pypi.core)) {
      draft.left_out[entry.pypi.core] = "";
    }
  }
  for (Requirement& each : draft.requirements) {
    each.extras.resize(registry::framework_in(each.name) != nullptr ? 0 : each.extras.size());
  }
  return solver.estimate(draft).map([&](Lock lock) {
    for (const auto& [name, guess] : estimate_offline(asked, platform)) {
      const Requirement* own = draft.requirement_on(name);
      const auto is_past_pin = [&](const std::string& version) {
        const auto parsed = PackageVersion::parse(version);
        return exact_in(*own) != nullptr && parsed && !admits(own->specifiers, *parsed) &&
               is_later(version, guess.version);
      };
      if (!lock.contains(name) || is_past_pin(lock[name].version)) {
        lock[name] = {guess.version, "", 0,
                      lock.contains(name) ? lock[name].form : LockedPackage::Form::source};
      }
    }
    return lock;
  });
}

Use::Weight weight_of(const Recipe& recipe, const registry::Entry& entry, bool& is_used) {
  Use::Weight weight = Use::Weight::other_script;
  for (const Use& use : recipe.uses) {
    if (registry::of_module(before(use.import.module, ".")) == &entry) {
      is_used = true;
      weight = std::max(weight, use.weight);
    }
  }
  return weight;
}

std::vector<Specifiers> other_pins_on(const std::string& name, const Recipe& recipe) {
  std::vector<Specifiers> pins;
  for (const Requirement& each : recipe.mentioned) {
    if (const Specifier* pin = exact_in(each); pin != nullptr && each.name == name) {
      pins.push_back(parse_specifiers("==" + std::string(before(pin->version.text, "+")))
                         .value_or(each.specifiers));
    }
  }
  return pins;
}

// Those that the project's code leans on come first, and get the GPU.
std::vector<AskedFramework> frameworks_in(const Recipe& recipe, Draft& draft) {
  std::multimap<int, AskedFramework, std::greater<>> ranked;
  std::vector<std::string> names;
  std::ranges::transform(draft.requirements, std::back_inserter(names), &Requirement::name);
  for (const auto& [name, package] : draft.authors) {
    add_once(names, name);
  }
  // The first of equals is moved the least, and JAX's releases drop more names than PyTorch's.
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    const registry::Entry* entry = registry::framework_in(name);
    return entry == nullptr ? 0 : entry->order;
  });
  for (const std::string& name : names) {
    const registry::Entry* entry = registry::framework_in(name);
    if (entry == nullptr) {
      continue;
    }
    const Requirement* own = draft.requirement_on(name);
    bool is_used = false;
    const Use::Weight weight = weight_of(recipe, *entry, is_used);
    const bool is_main = entry->is_main();
    int rank =
        is_used && weight != Use::Weight::other_script ? 4 : (own != nullptr || is_used ? 3 : 1);
    rank = !is_main ? 0 : rank - (entry->often_idle ? 2 : 0);
    const auto had = draft.authors.find(name);
    ranked.emplace(
        rank, AskedFramework{own != nullptr ? *own : Requirement{name},
                             had != draft.authors.end() ? PackageVersion::parse(had->second.version)
                                                        : std::nullopt,
                             false, !is_main && own == nullptr && !is_used});
  }
  std::vector<AskedFramework> frameworks;
  for (auto& [rank, asked] : ranked) {
    const registry::Entry& entry = *registry::framework_in(asked.requirement.name);
    const bool is_main = entry.is_main();
    asked.needs_gpu = is_main ? rank == ranked.begin()->first
                              : !asked.is_only_brought && contains(asked.requirement.name, "-");
    if (!asked.needs_gpu && is_main) {
      asked.requirement.extras.clear();
    }
    asked.also_named = other_pins_on(asked.requirement.name, recipe);
    frameworks.push_back(asked);
  }
  return frameworks;
}

// All write the same files.
void keep_one_rival(Draft& draft, const Lock& lock) {
  std::string kept;
  for (const std::string& name : words_of("rivals")) {
    if (lock.contains(name) && !kept.empty()) {
      draft.leave_out(name, "it would overwrite " + kept);
    } else if (lock.contains(name)) {
      draft.require({kept = name});
    }
  }
}

// A framework need not require a package to break on it, so the resolver cannot know.
void avoid_known_faults(Draft& draft) {
  const auto is_among = [](const tables::Releases& releases, const std::string& version) {
    const auto parsed = Version::parse(version);
    return parsed && releases.range.admits(*parsed);
  };
  for (const tables::Fault& fault : tables::faults()) {
    const registry::Entry* entry = registry::find(fault.framework.name);
    const auto bound = Requirement::parse(fault.install);
    if (fault.kind != "package" || entry == nullptr || !bound) {
      continue;
    }
    const std::string& name = entry->pypi.name;
    const auto had = [&](const std::string& each) {
      return draft.authors.contains(each) ? draft.authors[each].version : "";
    };
    const std::string version =
        draft.held.contains(name) ? draft.held[name].specifiers.front().version.text : had(name);
    if (is_among(fault.framework, version)) {
      draft.constraints.push_back(*bound);
      if (is_among(fault.subject, had(bound->name))) {
        draft.reasons[bound->name] =
            name + " " + version + " does not work with " + had(bound->name);
      }
    }
  }
}

void take_fit(const Fit& fit, Draft& draft) {
  const bool has_moved = std::ranges::any_of(fit.pins, [&](const Requirement& each) {
    return registry::framework_in(each.name) != nullptr && draft.authors.contains(each.name) &&
           is_later(each.specifiers.front().version.text, draft.authors[each.name].version);
  });
  for (const auto& [name, package] : draft.authors) {
    draft.preferred[name] = package.version;
    // Or uv could meet a conflict by going back to a release from before there was a bound.
    Requirement* own = draft.requirement_on(name);
    if (has_moved && own != nullptr && own->specifiers.empty() && own->url.empty()) {
      own->specifiers = parse_specifiers(">=" + package.version).value_or(Specifiers());
    }
  }
  for (const Requirement& pin : fit.pins) {
    draft.held[pin.name] = pin;
    const registry::Entry* entry = registry::framework_in(pin.name);
    std::erase_if(draft.requirements, [&](const Requirement& each) {
      return entry != nullptr && entry->is_wheel(each.name);
    });
  }
  for (const Requirement& bound : fit.bounds) {
    draft.constraints.push_back(bound);
  }
  draft.python = fit.python;
  draft.reasons.insert(fit.reasons.begin(), fit.reasons.end());
  draft.reasons["Python"] = fit.python_reason;
  draft.index_options.insert(draft.index_options.end(), fit.index_options.begin(),
                             fit.index_options.end());
  if (!draft.cutoff.empty() && !fit.date.empty()) {
    draft.cutoff = std::max(draft.cutoff, days_after(fit.date, kDaysToFollow));
  }
}

// For what the project takes from conda and its code imports, where no wheel will do.
void turn_to_conda_forge(const Recipe& recipe, Draft& draft) {
  draft.from_conda = recipe.conda_programs;
  for (const Use& use : recipe.uses) {
    const std::string name = distribution_of(use.import.module);
    if (has(recipe.from_conda, name) && draft.left_out.contains(name) &&
        !has(words_of("rivals"), name)) {
      add_once(draft.from_conda, name);
    }
  }
}

// Authors write --no-deps where a package's own bounds would undo their pins.
void set_apart(const Recipe& recipe, Solver& solver, Draft& draft) {
  for (const std::string& name : recipe.without_dependencies) {
    const Requirement* own = draft.requirement_on(name);
    if (own == nullptr || registry::framework_in(name) != nullptr || is_in_step(name)) {
      continue;
    }
    if (const auto release = solver.release_of(draft, own->text(), draft.cutoff, false, false)) {
      draft.alone[name] = *release;
      draft.constraints.push_back({name, {}, own->specifiers});
      std::erase_if(draft.requirements, [&](const Requirement& each) { return each.name == name; });
    }
  }
}

// Returns whether it added any.
bool add_imported(const Recipe& recipe, Draft& draft) {
  const size_t had = draft.requirements.size();
  for (const Use& use : recipe.uses) {
    const std::string top(before(use.import.module, "."));
    const std::string name = distribution_of(use.import.module);
    const bool is_sure =
        look_up("distributions", use.import.module) || look_up("distributions", top) ||
        has(words_of("well_known"), top) || is_in_step(name) ||
        std::ranges::count(recipe.manifest.optional, name,
                           [](const OptionalWanted& each) { return each.requirement.name; }) > 0;
    const auto provides = [&](const auto& each) { return contains(each.first, before(name, "-")); };
    if (use.is_unconditional && !use.import.is_attribute && is_sure &&
        std::ranges::none_of(draft.authors, provides) && source_elsewhere(top, recipe).empty() &&
        draft.requirement_on(name) == nullptr && !draft.alone.contains(name)) {
      draft.require(requirement_for(use.import.module, recipe));
      draft.reasons[name] = describe(use.import.location) + " imports it";
    }
  }
  return draft.requirements.size() > had;
}

}  // namespace

Requirement requirement_for(const std::string& module, const Recipe& recipe) {
  const std::string name = distribution_of(module);
  const Requirement* said = find_where(recipe.mentioned, [&](const Requirement& each) {
    return each.name == name && each.url.empty() && !contains(each.text(), "+");
  });
  return said != nullptr ? Requirement{name, said->extras, said->specifiers} : Requirement{name};
}

Version authors_python(const Recipe& recipe, const std::string& cpu) {
  // 3.N came out in October of the year 2011 + N, and people take it up some two years later.
  constexpr int kYearOfUse = 2014;
  const Version date = Version::parse(replaced(recipe.date, "-", ".")).value_or(Version());
  const int usual = recipe.likely_python
                        ? recipe.likely_python->part(1)
                        : std::max(date.part(0) - kYearOfUse + (date.part(1) > 9 ? 1 : 0), 8);
  const auto rank = [&](int minor) {
    const catalogue::Platform platform{{3, minor}, cpu, ""};
    const auto lacks_wheel = [&](const Wanted& each) {
      const auto& releases = catalogue::releases_of(each.requirement.name);
      const auto is_it = [&](const catalogue::Build& release) {
        return admits(each.requirement.specifiers, release.version);
      };
      return each.requirement.marker.empty() && std::ranges::any_of(releases, is_it) &&
             std::ranges::none_of(releases, [&](const auto& release) {
               return is_it(release) && platform.has_wheel(release) &&
                      admits(release.python, platform.full_python());
             });
    };
    return std::tuple(!allows_python(recipe.manifest.python, minor),
                      std::ranges::count_if(recipe.requirements, lacks_wheel),
                      std::abs(minor - usual));
  };
  int best = kFirstPython;
  for (int minor = kFirstPython; minor <= kLastPython; ++minor) {
    best = rank(minor) < rank(best) ? minor : best;
  }
  return {3, best};
}

Draft first_draft(const Recipe& recipe, const catalogue::Platform& platform) {
  Draft draft{.python = platform.python, .cutoff = recipe.date};
  const Variables markers = platform.markers();
  const auto holds = [&](const Wanted& each) {
    return marker_holds(each.requirement.marker, markers).value_or(true) &&
           std::ranges::none_of(recipe.manifest.projects, [&](const LocalProject& project) {
             return normal_package_name(project.name) == each.requirement.name;
           });
  };
  for (const Wanted& each : recipe.locked) {
    if (holds(each) && each.requirement.is_exact()) {
      draft.preferred[each.requirement.name] =
          before(each.requirement.specifiers.front().version.text, "+");
    }
  }
  for (const Wanted& each : recipe.requirements) {
    const Requirement& requirement = each.requirement;
    const registry::Entry* entry = registry::of_wheel(requirement.name);
    // One from an address runs its code to be resolved, so it waits for the user's yes.
    if (!holds(each) || !requirement.url.empty()) {
      continue;
    }
    if (entry != nullptr && entry->has_part(requirement.name)) {
      draft.require({entry->pypi.name});
    } else if (follows_framework(requirement.name)) {
      continue;
    } else if (is_extension(requirement.name)) {
      draft.extensions.push_back(requirement);
    } else if (each.only_constrains) {
      draft.constraints.push_back(requirement);
    } else {
      draft.require(requirement);
    }
  }
  for (const Requirement& each : recipe.manifest.overrides) {
    draft.overrides[each.name] = each;
  }
  // An environment of conda's or of Python's own has them, and much code takes that for granted.
  draft.require({"setuptools"});
  draft.require({"pip"});
  return draft;
}

std::string source_elsewhere(const std::string& module, const Recipe& recipe) {
  const auto squeezed = [](std::string_view text) { return join(words(lowered(text), "-_."), ""); };
  const std::string top = squeezed(before(module, "."));
  std::vector<std::string> sources;
  std::ranges::transform(recipe.remote, std::back_inserter(sources), &RemotePackage::address);
  std::ranges::transform(recipe.manifest.projects, std::back_inserter(sources),
                         &LocalProject::directory);
  append_to(sources, recipe.unread_projects);
  const std::string* found = find_where(sources, [&](const std::string& each) {
    const std::vector<std::string> parts = words(each, "/@#=");
    return std::ranges::any_of(
        parts.begin() + (contains(each, "://") ? std::min<ptrdiff_t>(3, std::ssize(parts)) : 0),
        parts.end(), [&](const std::string& part) {
          return top.size() > 2 && (squeezed(part).starts_with(top) ||
                                    squeezed(replaced(part, ".git", "")).ends_with(top));
        });
  });
  return found != nullptr ? *found : "";
}

void date_by_all_pins(Recipe& recipe, const Version& python, Solver& solver) {
  // Commits to a README do not count for the date, but a pin that it got later does.
  const bool has_date = recipe.dated_by != kByPins && recipe.dated_by != kUndated;
  constexpr int kMostPins = 40;
  // What is not pinned was taken some time after the newest pin came out.
  constexpr int kDaysToWrite = 45;
  std::string newest = recipe.dated_by == kByPins ? recipe.date : "";
  int pins = 0;
  for (const Wanted& each : recipe.locked.empty() ? recipe.requirements : recipe.locked) {
    if (exact_in(each.requirement) != nullptr && !is_extension(each.requirement.name) &&
        (!has_date || mentions("document", lowered(before(each.where, ":")))) &&
        ++pins < kMostPins) {
      const auto release = solver.release_of(
          {python}, Requirement{each.requirement.name, {}, each.requirement.specifiers}.text(), "",
          true, true);
      newest = std::max(
          newest, release && release->form == LockedPackage::Form::pure_wheel ? release->date : "");
    }
  }
  if (newest > (has_date ? recipe.date : "")) {
    recipe.date = days_after(newest, kDaysToWrite);
    recipe.dated_by = kByPins;
  }
}

Result<Draft> propose(const Recipe& recipe, const repair::Target& target,
                      const ProposalSettings& settings) {
  Solver* solver = settings.solver;
  Draft draft = first_draft(recipe, target.platform);
  draft.index_options = settings.index_options;
  if (solver != nullptr) {
    set_apart(recipe, *solver, draft);
  }
  auto authors = solver != nullptr ? estimate_online(draft, target.platform, *solver)
                                   : estimate_offline(draft, target.platform);
  draft.authors = authors.value_or(Lock());
  if (solver != nullptr && authors && add_imported(recipe, draft)) {
    authors = estimate_online(draft, target.platform, *solver);
  }
  if (!authors) {
    return failure(authors.error());
  }
  draft.authors = *authors;
  FitQuestion question{target,
                       frameworks_in(recipe, draft),
                       {},
                       settings.builds_extensions,
                       settings.may_change_python};
  question.target.platform.as_of = recipe.date;
  question.target.imports.clear();
  for (const auto& [name, package] : draft.authors) {
    if (is_in_step(name)) {
      question.companions.push_back(name);
    }
  }
  const auto fit = fit_frameworks(question);
  if (!fit) {
    return failure(fit.error());
  }
  take_fit(*fit, draft);
  avoid_known_faults(draft);
  // With no framework that chooses NVIDIA's wheels, the author's stand.
  for (const Wanted& each : recipe.requirements) {
    if (follows_framework(each.requirement.name) && each.requirement.marker.empty() &&
        std::ranges::none_of(fit->pins, follows_framework, &Requirement::name)) {
      draft.require(each.requirement);
    }
  }
  if (solver == nullptr) {
    for (const auto& [name, pin] : draft.held) {
      draft.lock[name] = {pin.specifiers.front().version.text};
    }
    return draft;
  }
  keep_one_rival(draft, draft.authors);
  return solver->settle(draft, true).map([&] {
    turn_to_conda_forge(recipe, draft);
    return draft;
  });
}

}  // namespace gpuwhy::recipe
