#include "recipe/real_uses.hpp"

#include "formats/packaging/metadata.hpp"
#include "recipe/as_written.hpp"
#include "recipe/mending.hpp"
#include "recipe/names.hpp"
#include "recipe/proposal.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

std::string top_of(const ImportResult& result) {
  return std::string(before(result.import.module, "."));
}

// A package that only some function imports is most often an option.
bool is_optional(const Use& use, const ImportResult& result) {
  return !use.is_unconditional && absent_module(result) == top_of(result);
}

// Completes "X is not installed: ...".
std::string why_absent(const std::string& module, const Recipe& recipe, const Draft& draft) {
  const std::string source = source_elsewhere(module, recipe);
  for (const std::string& name : {source, distribution_of(module), normal_package_name(module)}) {
    if (const auto known = draft.left_out.find(name); known != draft.left_out.end()) {
      const bool may_be_elsewhere = source.empty() && draft.index_options.empty() &&
                                    !options_for_own_indexes(recipe.manifest).empty();
      return known->second +
             (may_be_elsewhere ? ". --trust-indexes also asks the project's own indexes" : "");
    }
  }
  return source.empty() ? "the project names no package that has it, and none was found"
                        : "it comes from " + source;
}

// Advice to install another release would repeat what was tried.
bool has_new_advice(const Finding& known) {
  const Manual* advice = known.fixes.empty() ? nullptr : known.fixes.front().find<Manual>();
  return (known.code != Code::package_skew && known.code != Code::package_missing &&
          known.code != Code::import_failed) ||
         (advice != nullptr && !contains(advice->text, "install"));
}

Finding finding_for(const ImportResult& result, const Recipe& recipe, const Draft& draft,
                    const ErrorsIn& errors_in) {
  const std::string absent = absent_module(result);
  const std::string place = last_place_in_packages(result);
  const bool lacks_name = place.empty() || result.import.is_attribute;
  Finding finding{
      .code = Code::import_failed,
      .message = "`" + statement_of(result.import) + "` fails, with every release that was tried",
      .subject = result.import.module,
      .evidence = {{"got", result.error}}};
  if (!place.empty() && absent.empty()) {
    finding.evidence.push_back({"in", place});
  }
  if (!absent.empty()) {
    finding.code = Code::package_missing;
    finding.subject = absent;
    finding.message = absent + " is not installed: " + why_absent(absent, recipe, draft);
    finding.fixes = {Manual{"add it as its makers say, with gpuwhy install"}};
  } else if (lacks_name && result.end == ImportResult::End::raised) {
    finding.code = Code::package_skew;
    finding.message = "the project uses `" + statement_of(result.import) +
                      "`, which no fitting release was found to have";
    finding.fixes = {Manual{"change the lines that use it"}};
  } else if (const std::vector<Finding> known = errors_in(result.printed);
             !known.empty() && has_new_advice(known.front())) {
    finding.code = known.front().code;
    finding.confidence = known.front().confidence;
    finding.message = "`" + statement_of(result.import) + "` fails: " + known.front().message;
    finding.fixes = known.front().fixes;
  } else {
    finding.fixes = {Manual{"run that line in the environment's Python for the whole traceback"}};
  }
  return finding;
}

void add_use(const Use& use, bool is_new, Finding& finding) {
  const bool is_certain = use.weight == Use::Weight::certain;
  if (is_new || (is_certain && finding.severity != Severity::error)) {
    finding.severity = is_certain ? Severity::error : Severity::warning;
    finding.only_if = is_certain ? "" : describe(use.import.location) + " runs";
    finding.location = use.import.location;
  }
  // For a module that is missing or broken, its imports tell enough.
  for (const Location& place :
       is_new || !use.import.is_attribute || finding.code == Code::package_skew
           ? use.places
           : std::vector<Location>()) {
    finding.evidence.push_back({"at", describe(place), place.file, place.line});
  }
}

}  // namespace

Failures failures_among(const Recipe& recipe, const std::vector<ImportResult>& results) {
  Failures failures;
  for (size_t index = 0; index < results.size(); ++index) {
    const Use& use = recipe.uses[index];
    const ImportResult& result = results[index];
    const bool follows_import = use.import.is_attribute && absent_module(result) == top_of(result);
    if (result.failed() && !needs_real_gpu(result) && !is_optional(use, result) &&
        !follows_import) {
      failures.at(static_cast<size_t>(Use::Weight::certain) - static_cast<size_t>(use.weight))
          .push_back(&result);
    }
  }
  return failures;
}

std::vector<Requirement> extensions_needed(const Failures& failures, const Draft& draft) {
  std::vector<Requirement> needed;
  for (const ImportResult* result : failures.front()) {
    const std::string name = distribution_of(absent_module(*result));
    const Requirement* named = find_where(draft.extensions, [&](const Requirement& each) {
      return (each.name + "-").starts_with(name + "-");
    });
    const Requirement wanted = named != nullptr ? *named : Requirement{name};
    if (is_extension(wanted.name) && !draft.left_out.contains(wanted.name) &&
        std::ranges::count(needed, wanted.name, &Requirement::name) == 0) {
      needed.push_back(wanted);
    }
  }
  return needed;
}

std::vector<std::string> modules_for_conda(const Failures& failures, const Recipe& recipe,
                                           const Draft& draft) {
  std::vector<std::string> names;
  for (const ImportResult* result : failures.front()) {
    const std::string module = absent_module(*result);
    const std::string name = distribution_of(module);
    if (!name.empty() && !is_extension(name) && !has(draft.from_conda, name) &&
        source_elsewhere(module, recipe).empty()) {
      add_once(names, normal_package_name(module) == name ? lowered(module) : name);
    }
  }
  return names;
}

void judge_uses(const Recipe& recipe, const Draft& draft, const std::vector<ImportResult>& results,
                const ErrorsIn& errors_in, Diagnosis& diagnosis) {
  std::vector<Finding> found;
  Table<size_t> by_error;
  Table<std::string> optional;
  for (size_t index = 0; index < results.size(); ++index) {
    const Use& use = recipe.uses[index];
    const ImportResult& result = results[index];
    if (result.worked() || (use.import.is_attribute && absent_module(result) == top_of(result))) {
      continue;
    }
    if (!result.failed() || needs_real_gpu(result)) {
      add_once(diagnosis.unknowns, {"whether the import of " + top_of(result) + " works",
                                    result.failed() ? "it needs the GPU itself" : result.error,
                                    result.end == ImportResult::End::hung});
    } else if (is_optional(use, result)) {
      optional.emplace(top_of(result), top_of(result) + " (" + describe(use.import.location) + ")");
    } else {
      const auto [entry, is_new] = by_error.try_emplace(result.error, found.size());
      add_use(use, is_new,
              is_new ? found.emplace_back(finding_for(result, recipe, draft, errors_in))
                     : found[entry->second]);
    }
  }
  if (!optional.empty()) {
    std::vector<std::string> places;
    std::ranges::transform(optional, std::back_inserter(places),
                           [](const auto& each) { return each.second; });
    diagnosis.unknowns.push_back(
        {"whether the program needs " + listed(places),
         "only a function or a condition imports them, and they are not installed"});
  }
  std::erase_if(diagnosis.findings, [&](const Finding& each) {
    return each.code == Code::package_missing &&
           std::ranges::count(found, each.subject, &Finding::subject) > 0;
  });
  diagnosis.findings.insert(diagnosis.findings.begin(), found.begin(), found.end());
  std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
}

}  // namespace gpuwhy::recipe
