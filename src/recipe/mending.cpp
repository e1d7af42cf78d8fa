#include "recipe/mending.hpp"

#include <re2/re2.h>

#include "formats/packaging/metadata.hpp"
#include "packages/api_changes.hpp"
#include "recipe/names.hpp"
#include "recipe/proposal.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

// A lazy package wraps the error of its submodule in one of its own.
std::string root_traceback(const ImportResult& result) {
  const std::string_view first = before(result.printed, "The above exception was the direct cause");
  const size_t start = first.rfind("Traceback (most recent call last)");
  return std::string(start == std::string_view::npos ? first : first.substr(start));
}

// The packages in it, the deepest first.
std::vector<std::string> packages_in(const ImportResult& result, const OwnerOf& owner_of) {
  static const RE2 frame(R"(File "[^"]*/site-packages/([^".]*)[^"]*")");
  const std::string traceback = root_traceback(result);
  std::vector<std::string> owners;
  re2::StringPiece rest(traceback);
  for (std::string path; RE2::FindAndConsume(&rest, frame, &path);) {
    owners.push_back(owner_of(replaced(path, "/", ".")));
  }
  // After a crash, Python prints the deepest frame first.
  if (result.end == ImportResult::End::raised) {
    std::ranges::reverse(owners);
  }
  std::vector<std::string> distinct;
  for (const std::string& each : owners) {
    add_once(distinct, each);
  }
  std::erase(distinct, "");
  return distinct;
}

// The module of which a name or a submodule is missing, or "".
std::string module_lacking_name(const std::string& traceback) {
  static const RE2 pattern(
      R"(\n\w*Error: (?:No module named '([\w.]+)'|cannot import name '\w+' from '([\w.]+)'|module '([\w.]+)' has no attribute))");
  std::array<std::string, 3> found;
  RE2::PartialMatch("\n" + traceback, pattern, found.data(), &found[1], &found[2]);
  return found[0] + found[1] + found[2];
}

bool is_framework_part(const std::string& name) {
  return registry::framework_in(name) != nullptr || follows_framework(name) || is_in_step(name);
}

std::string reason_from(const ImportResult& result) {
  constexpr size_t kLongestReason = 120;
  return "`" + statement_of(result.import) + "` failed: " + result.error.substr(0, kLongestReason);
}

}  // namespace

std::string framework_lacking_name(const ImportResult& result, const OwnerOf& owner_of) {
  const std::string owner = owner_of(module_lacking_name(root_traceback(result)));
  return is_framework_part(owner) && owner == owner_of(result.import.module) ? owner : "";
}

std::string last_place_in_packages(const ImportResult& result) {
  static const RE2 frame(R"re((?s).*File "[^"]*/(site-packages/[^"]*)", line (\d+),)re");
  std::string file;
  std::string line;
  return result.end == ImportResult::End::raised &&
                 RE2::PartialMatch(root_traceback(result), frame, &file, &line)
             ? file + ":" + line
             : "";
}

std::string absent_module(const ImportResult& result) {
  static const RE2 pattern(R"(No module named '(\w+)')");
  std::string module;
  if (!RE2::PartialMatch(result.error, pattern, &module)) {
    RE2::PartialMatch(root_traceback(result), pattern, &module);
  }
  return module;
}

bool needs_real_gpu(const ImportResult& result) {
  return std::ranges::any_of(embedded::list(kData, "needs_gpu"),
                             [&](const std::string& each) { return contains(result.error, each); });
}

bool Mender::is_pinned(const std::string& name) const {
  return std::ranges::any_of(recipe_.requirements, [&](const Wanted& each) {
    return each.requirement.name == name &&
           std::ranges::count(each.requirement.specifiers, "==", &Specifier::relation) > 0;
  });
}

bool Mender::hold(Draft& draft, const std::string& requirement) {
  const auto pin = Requirement::parse(requirement);
  if (!pin || has(tried_, requirement) ||
      (draft.held.contains(pin->name) && is_framework_part(pin->name))) {
    return false;
  }
  const auto forbids_it = [&](const Wanted& each) {
    return each.requirement.name == pin->name && pin->is_exact() &&
           !draft.reasons.contains(pin->name) &&
           !admits(each.requirement.specifiers, pin->specifiers.front().version);
  };
  if (!is_vital_ && std::ranges::any_of(recipe_.requirements, forbids_it)) {
    return false;
  }
  tried_.push_back(requirement);
  const auto had = draft.lock.find(pin->name);
  const std::string was = had != draft.lock.end() ? had->second.version : "";
  if (!was.empty()) {
    tried_.push_back(pin->name + "==" + was);
  }
  return solver_.try_holding(draft, *pin, reason_, is_vital_ ? kMostRefusalsOfMove : 2) &&
         draft.lock[pin->name].version != was;
}

bool Mender::add(Draft& draft, const std::string& module) {
  Requirement requirement = requirement_for(module, recipe_);
  const std::string& name = requirement.name;
  if (std::erase(added_, name) > 0) {
    draft.leave_out(name, "the index's " + name + " does not have the module " + module);
    return solver_.settle(draft, true).has_value();
  }
  if (name.empty() || draft.left_out.contains(name) || draft.lock.contains(name) ||
      is_extension(name) || !source_elsewhere(module, recipe_).empty()) {
    return false;
  }
  return add_of_its_time(draft, requirement) && !added_.emplace_back(name).empty();
}

bool Mender::add_published(Draft& draft, const std::string& name, const std::string& reason) {
  reason_ = reason;
  return draft.lock.contains(name) || add_of_its_time(draft, {name});
}

bool Mender::take_frameworks(Draft& draft, const Draft& other, const ImportResult& result) {
  Draft changed = draft;
  std::erase_if(changed.held, [](const auto& each) { return is_framework_part(each.first); });
  for (const auto& [name, pin] : other.held) {
    if (is_framework_part(name)) {
      changed.held[name] = pin;
    }
    if (registry::framework_in(name) != nullptr && other.lock.contains(name) &&
        is_later(other.lock.at(name).version, changed.lock[name].version)) {
      changed.reasons[name] = reason_from(result);
    }
  }
  std::ranges::copy(other.constraints, std::back_inserter(changed.constraints));
  changed.cutoff = std::max(changed.cutoff, other.cutoff);
  if (other.index_options != draft.index_options ||
      !solver_.settle(changed, false, kMostRefusalsOfMove)) {
    return false;
  }
  draft = changed;
  return true;
}

bool Mender::add_of_its_time(Draft& draft, const Requirement& requirement) {
  const std::string& name = requirement.name;
  // A name that was taken only after the project's time cannot be the one that it means.
  const auto of_its_time =
      solver_.release_of(draft, requirement.text(), recipe_.date, false, false);
  const auto release =
      of_its_time ? of_its_time
                  : solver_.release_of(draft, requirement.text(), draft.cutoff, false, true);
  if (release) {
    draft.preferred[name] = release->version;
    draft.authors.emplace(name, *release);
  }
  return release && hold(draft, name + ">=" + release->version);
}

bool Mender::take_headless(Draft& draft) {
  for (const std::string& name : words_of("rivals")) {
    if (draft.lock.contains(name) && !name.ends_with("-headless")) {
      Draft changed = draft;
      changed.leave_out(name,
                        "it needs a display's libraries, so " + name + "-headless takes its place");
      changed.preferred[name + "-headless"] = draft.lock[name].version;
      if (hold(changed, name + "-headless>=" + draft.lock[name].version)) {
        draft = changed;
        return true;
      }
    }
  }
  return false;
}

bool Mender::go_back(Draft& draft, const std::string& name, const std::string& date) {
  const auto release =
      solver_.release_of(draft, name + "<" + draft.lock[name].version, date, false,
                         draft.lock[name].form == LockedPackage::Form::compiled_wheel);
  return release && hold(draft, pin_of(name, *release));
}

// No further than it must: a release that is known to break its users is crossed last.
bool Mender::go_forward(Draft& draft, const std::string& name, const std::string& date) {
  const LockedPackage now = draft.lock[name];
  std::vector<std::string> bounds;
  for (const Version& each : breaks_after(name, now.version)) {
    bounds.push_back(",<" + each.text());
  }
  bounds.emplace_back();
  return std::ranges::any_of(bounds, [&](const std::string& bound) {
    const auto release = solver_.release_of(draft, name + ">" + now.version + bound, date, false,
                                            now.form != LockedPackage::Form::source);
    // Where the other packages rule that one out, uv finds the latest that they allow.
    return release &&
           (hold(draft, pin_of(name, *release)) ||
            (is_vital_ && hold(draft, name + ">" + now.version + ",<" + release->version)));
  });
}

// Where one release is too old and another too new, each fails in its own way.
bool Mender::go_between(Draft& draft, const std::string& name, const std::string& error) {
  std::map<std::string, Failed>& failed = failed_[name];
  failed.emplace(draft.lock[name].date,
                 Failed{draft.lock[name].version, join(words(error, "0123456789"), "")});
  for (auto later = std::next(failed.begin()); later != failed.end(); ++later) {
    const auto& [day, earlier] = *std::prev(later);
    constexpr int kMostHalvings = 3;
    if (earlier.error == later->second.error ||
        std::ranges::count(tried_, "between " + name) >= kMostHalvings) {
      continue;
    }
    const std::string between = name + ">" + earlier.version + ",<" + later->second.version;
    auto release = solver_.release_of(draft, between, day_between(day, later->first), false, false);
    release = release ? release : solver_.release_of(draft, between, "", true, false);
    if (release && hold(draft, pin_of(name, *release))) {
      tried_.push_back("between " + name);
      return true;
    }
  }
  return false;
}

// `packages` are those with a part in the failure, the deepest first.
std::string Mender::move_one_of(Draft& draft, const std::vector<std::string>& packages,
                                const ImportResult& result, bool lacks_name) {
  // Later wheels often bring the library that the earlier ones took from the system.
  constexpr int kDaysToBundle = 1000;
  const std::string& deepest = packages.front();
  if (mentions("lacks_library", result.error) &&
      go_forward(draft, deepest, days_after(draft.lock[deepest].date, kDaysToBundle))) {
    return deepest;
  }
  // Where the project's own code misses the name, no other package has a date to go by.
  if (const std::string pin = api_changes::pin_for(result.error);
      packages.size() == 1 && lacks_name && requirement_name(pin) == deepest &&
      !is_framework_part(deepest) && hold(draft, pin)) {
    return deepest;
  }
  const std::string* own = find_where(packages, std::not_fn(is_framework_part));
  if (own != nullptr && go_between(draft, *own, result.error)) {
    return *own;
  }
  const std::string traceback = root_traceback(result);
  if (packages.size() > 1 && (lacks_name || module_lacking_name(traceback).empty())) {
    return align(draft, packages[0], packages[1]);
  }
  // The project's own code lacks a name, or the package fails by itself.
  const bool is_broken = !lacks_name || contains(traceback, "in <module>");
  return move_alone(draft, deepest, is_broken) ? deepest : "";
}

// With no other package to go by. What was not pinned was most often older than the project's date.
bool Mender::move_alone(Draft& draft, const std::string& name, bool may_leave_pin) {
  constexpr int kMostMoves = 4;
  if ((is_pinned(name) && !may_leave_pin) ||
      std::ranges::count(tried_, "alone " + name) >= (is_vital_ ? kMostMoves : 2)) {
    return false;
  }
  const auto step = std::ranges::count(tried_, "alone " + name);
  tried_.push_back("alone " + name);
  const LockedPackage now = draft.lock[name];
  const registry::Entry* entry = registry::of_wheel(name);
  for (const Version& each :
       step == 0 && entry != nullptr ? entry->breaks_at : std::vector<Version>()) {
    if (Version::parse(now.version) >= each && hold(draft, name + "<" + each.text())) {
      return true;
    }
  }
  const bool has_moved =
      draft.authors.contains(name) && is_later(now.version, draft.authors[name].version);
  // It fails by itself, and is from long before the framework.
  const bool is_behind = may_leave_pin && std::ranges::any_of(draft.lock, [&](const auto& each) {
                           return registry::framework_in(each.first) != nullptr &&
                                  each.second.date > days_after(now.date, 365);
                         });
  const bool tries_later =
      ((is_pinned(name) || is_behind) && !has_moved && step < 2) || step == kMostMoves - 1;
  const auto forward = [&] {
    return go_forward(draft, name, days_after(draft.cutoff, step == 0 ? 0 : 365));
  };
  return (tries_later && forward()) ||
         go_back(draft, name, days_after(now.date, step == 0 ? -150 : -365)) ||
         (!tries_later && forward()) ||
         (step == 0 && may_leave_pin && go_forward(draft, name, days_after(draft.cutoff, 365)));
}

std::string Mender::align(Draft& draft, const std::string& lacking, const std::string& user) {
  // A package keeps up with another within a few weeks.
  constexpr int kDaysToAdapt = 45;
  const bool user_is_older = draft.lock[user].date <= draft.lock[lacking].date;
  const std::string& older = user_is_older ? user : lacking;
  const std::string& newer = user_is_older ? lacking : user;
  const std::string older_date = draft.lock[older].date;
  const std::string newer_date = draft.lock[newer].date;
  const bool was_forced = !draft.authors.contains(newer) ||
                          is_later(draft.lock[newer].version, draft.authors[newer].version);
  const auto back = [&] { return go_back(draft, newer, days_after(older_date, 7)); };
  const bool goes_back_first = !is_pinned(newer) && !was_forced;
  if (goes_back_first && back()) {
    return newer;
  }
  if (go_forward(draft, older, days_after(newer_date, kDaysToAdapt)) ||
      go_forward(draft, older, days_after(newer_date, 365))) {
    return older;
  }
  if (back()) {
    return newer;
  }
  // The user may be ahead of the other though it is older, or in step with a later one.
  for (const std::string& name : {user, lacking}) {
    if (move_alone(draft, name, true)) {
      return name;
    }
  }
  return "";
}

std::string Mender::mend(const ImportResult& result, const OwnerOf& owner_of,
                         const std::vector<std::string>& changed, Draft& draft) {
  reason_ = reason_from(result);
  const std::string traceback = root_traceback(result);
  std::vector<std::string> packages = packages_in(result, owner_of);
  const std::string module = module_lacking_name(traceback);
  // A lazy module's __getattr__ may be another package's, with words of its own.
  const bool lacks_attribute = result.import.is_attribute &&
                               result.error.starts_with("AttributeError") &&
                               !contains(traceback, "in <module>");
  if (lacks_attribute) {
    packages.clear();
  }
  const std::string lacking =
      owner_of(module.empty() && packages.empty() ? result.import.module : module);
  if (!lacking.empty()) {
    std::erase(packages, lacking);
    packages.insert(packages.begin(), lacking);
  }
  std::erase_if(packages, [&](const std::string& each) { return !draft.lock.contains(each); });
  if (std::ranges::find_first_of(packages, changed) != packages.end()) {
    return "";
  }
  for (const auto& [text, cure] : embedded::pairs(kData, "cures")) {
    if (contains(result.printed, text) && hold(draft, cure)) {
      return requirement_name(cure);
    }
  }
  if (std::ranges::any_of(words_of("needs_display"),
                          [&](const std::string& each) { return contains(result.error, each); })) {
    return take_headless(draft) && !packages.empty() ? packages.front() : "";
  }
  if (!module.empty() && lacking.empty()) {
    const bool is_own_import = (result.import.module + ".").starts_with(module + ".");
    const std::string wanted = is_own_import ? result.import.module : module;
    if (add(draft, wanted)) {
      return distribution_of(wanted);
    }
    if (packages.empty() || draft.left_out.contains(distribution_of(wanted))) {
      return "";
    }
  }
  return packages.empty() ? "" : move_one_of(draft, packages, result, !lacking.empty());
}

}  // namespace gpuwhy::recipe
