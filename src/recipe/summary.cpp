#include "recipe/summary.hpp"

#include "recipe/fit.hpp"
#include "util/text.hpp"

namespace gpuwhy::recipe {
namespace {

// The pin, where the project has one: the estimate may have had to give it up.
std::string authors_version(const Summary& summary, const std::string& name,
                            const std::string& now) {
  const auto version = PackageVersion::parse(now);
  for (const Wanted& each : summary.recipe.requirements) {
    const Specifiers& specifiers = each.requirement.specifiers;
    if (each.requirement.name == name && each.requirement.marker.empty() && version &&
        !admits(specifiers, *version)) {
      return specifiers.size() == 1 && specifiers.front().relation == "=="
                 ? specifiers.front().version.text
                 : Requirement{"", {}, specifiers}.text();
    }
  }
  const auto had = summary.draft->authors.find(name);
  const bool is_same =
      had != summary.draft->authors.end() && version &&
      admits(parse_specifiers("==" + had->second.version).value_or(Specifiers()), *version);
  return had == summary.draft->authors.end() ? "" : (is_same ? now : had->second.version);
}

}  // namespace

std::vector<VersionChange> changes_in(const Summary& summary) {
  const Draft& draft = *summary.draft;
  const auto reason_for = [&](const std::string& name) {
    const auto known = draft.reasons.find(name);
    return known != draft.reasons.end() ? known->second : "";
  };
  std::vector<VersionChange> changes;
  for (const auto& [name, package] : draft.lock) {
    const std::string from = authors_version(summary, name, package.version);
    const bool is_added =
        draft.reasons.contains(name) &&
        std::ranges::none_of(summary.recipe.requirements,
                             [&](const Wanted& each) { return each.requirement.name == name; });
    if (follows_framework(name) || (!is_added && (from.empty() || from == package.version))) {
      continue;
    }
    std::string reason = reason_for(name);
    if (reason.empty() && from == package.version) {
      continue;
    }
    if (reason.empty()) {
      reason = is_in_step(name) ? "it goes with " + registry::of_wheel(name)->companion_of
                                : "the other packages or the Python force it";
    }
    changes.push_back({name, from == package.version ? "" : from, package.version, reason});
  }
  std::ranges::stable_sort(changes, {}, [&](const VersionChange& each) {
    return std::tuple(registry::framework_in(each.name) == nullptr, !is_in_step(each.name),
                      reason_for(each.name).empty());
  });
  if (draft.python != summary.authors_python) {
    changes.insert(changes.begin(), {"Python", summary.authors_python.text(), draft.python.text(),
                                     reason_for("Python")});
  }
  return changes;
}

uint64_t bytes_in(const Lock& lock) {
  uint64_t bytes = 0;
  for (const auto& [name, package] : lock) {
    bytes += package.bytes;
  }
  return bytes;
}

std::vector<std::string> code_to_run(const Summary& summary) {
  std::vector<std::string> all;
  for (const LocalProject& each : summary.recipe.manifest.projects) {
    if (each.is_compiled) {
      all.push_back(each.directory == "." ? "the project" : each.directory);
    }
  }
  for (const RemotePackage& each : summary.recipe.remote) {
    add_once(all, each.address);
  }
  for (const Requirement& each : summary.draft->extensions) {
    add_once(all, each.name);
  }
  for (const auto& [name, package] : summary.is_resolved ? summary.draft->lock : Lock()) {
    if (package.form == LockedPackage::Form::source && package.address.empty()) {
      add_once(all, name);
    }
  }
  return all;
}

std::string pins_of(const Summary& summary) {
  const Draft& draft = *summary.draft;
  const std::string file(base_name(summary.pins_file));
  std::string text = "# The packages that gpuwhy setup chose. In a new environment of Python " +
                     draft.python.text() + ":\n#   pip install --no-deps -r " + file +
                     "\n# or the same with `uv pip`.\n";
  const auto remark = [&](const std::string& line) {
    text += "# " + join(lines(line), " ") + "\n";
  };
  for (const LocalProject& each : summary.recipe.manifest.projects) {
    remark("Then, in the project: " +
           std::string(each.is_compiled ? "gpuwhy install " : "pip install --no-deps -e ") +
           single_quoted(each.directory == "." ? "." : "./" + each.directory));
  }
  if (!summary.recipe.imported_as.empty()) {
    remark("The project's directory must be importable as " + summary.recipe.imported_as);
  }
  for (const Requirement& each : draft.extensions) {
    remark("Then: gpuwhy install " + single_quoted(each.text()));
  }
  if (!draft.from_conda.empty()) {
    remark("From conda-forge: " + join(draft.from_conda, " "));
  }
  for (const std::string& option : draft.index_options) {
    text += option + "\n";
  }
  for (const auto& [name, package] : draft.lock) {
    text += pin_of(name, package) + "\n";
  }
  return text;
}

}  // namespace gpuwhy::recipe
