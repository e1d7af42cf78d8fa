#include "report/recipe_text.hpp"

#include <fmt/format.h>

#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

std::vector<std::string> frameworks_among(const Lock& lock) {
  std::vector<std::string> labels;
  for (const auto& [name, package] : lock) {
    if (const registry::Entry* entry = registry::framework_in(name);
        entry != nullptr && !entry->has_part(name)) {
      labels.push_back(name + " " + package.version);
    }
  }
  return labels;
}

void write_passed_over(Page& page, const std::vector<Unread>& passed) {
  constexpr size_t kMostShown = 8;
  constexpr size_t kLongestLine = 80;
  for (size_t index = 0; index < std::min(passed.size(), kMostShown); ++index) {
    const Unread& each = passed[index];
    const std::string text = each.what == each.where
                                 ? ""
                                 : " `" + each.what.substr(0, kLongestLine) +
                                       (each.what.size() > kLongestLine ? "...`" : "`");
    page.row(index == 0 ? "skipped" : "", each.where + text + ": " + each.why);
  }
  if (passed.size() > kMostShown) {
    page.row("", fmt::format("and {} more, which --json lists", passed.size() - kMostShown));
  }
}

void write_changes(Page& page, const recipe::Summary& summary) {
  const std::vector<recipe::VersionChange> changes = recipe::changes_in(summary);
  const auto move_of = [](const recipe::VersionChange& each) {
    return each.from.empty() ? "+ " + each.to : each.from + " -> " + each.to;
  };
  size_t name_width = 0;
  size_t move_width = 0;
  for (const recipe::VersionChange& each : changes) {
    name_width = std::max(name_width, each.name.size());
    move_width = std::max(move_width, move_of(each).size());
  }
  for (const recipe::VersionChange& each : changes) {
    page.line(fmt::format("  {:<{}}  {:<{}}  ", each.name, name_width, move_of(each), move_width),
              each.reason);
  }
  page.line("  ", std::string(changes.empty() ? "everything" : "the rest") + " as of " +
                      summary.recipe.date +
                      (summary.is_resolved ? "" : ", as far as these allow. --online tells"));
}

}  // namespace

std::string size_in_words(uint64_t bytes) {
  const double megabytes = static_cast<double>(bytes) / 1e6;
  return bytes == 0 ? "the packages"
                    : (megabytes < 1000 ? fmt::format("{:.0f} MB", std::max(megabytes, 1.0))
                                        : fmt::format("{:.1f} GB", megabytes / 1000));
}

void write_recipe(Page& page, const recipe::Summary& summary) {
  const recipe::Recipe& recipe = summary.recipe;
  std::set<std::string> names;
  for (const Wanted& each : recipe.requirements) {
    names.insert(each.requirement.name);
  }
  const std::vector<std::string> frameworks =
      frameworks_among(summary.draft ? summary.draft->authors : Lock());
  page.gap();
  page.line(recipe.name + " ",
            fmt::format("asks for Python {} and {} package{}{}", summary.authors_python.text(),
                        names.size(), names.size() == 1 ? "" : "s",
                        frameworks.empty() ? "" : ", which meant " + listed(frameworks)),
            Tone::bold);
  page.row("from", recipe.sources.empty() ? "its imports alone" : listed(recipe.sources));
  page.row("date", recipe.date + ", by " + recipe.dated_by);
  if (!recipe.extras.empty()) {
    page.row("extras", listed(recipe.extras));
  }
  page.row("script", recipe.script.empty() ? "none was found. --script names one" : recipe.script);
  write_passed_over(page, recipe.manifest.passed_over);
}

void write_proposal(Page& page, const recipe::Summary& summary) {
  page.gap();
  if (!summary.draft) {
    page.line("no environment fits: ", summary.draft.error(), Tone::error);
    return;
  }
  const recipe::Draft& draft = *summary.draft;
  const bool is_made = !summary.environment.empty();
  page.line(is_made ? "installed: " : "setup installs: ",
            listed(concatenated({"Python " + draft.python.text()}, frameworks_among(draft.lock))) +
                (summary.is_resolved ? fmt::format("; {} packages", draft.lock.size()) : "") +
                (!is_made && recipe::bytes_in(draft.lock) > 0
                     ? ", " + size_in_words(recipe::bytes_in(draft.lock))
                     : ""),
            Tone::bold);
  write_changes(page, summary);
  for (const auto& [name, reason] : draft.left_out) {
    if (!has(draft.from_conda, name)) {
      page.row("left out", name + ": " + reason);
    }
  }
  if (!draft.from_conda.empty()) {
    page.row("conda", listed(draft.from_conda) + ", from conda-forge");
  }
  if (!summary.proven_on.empty()) {
    page.row("proven", "on " + summary.proven_on +
                           ", with these pins. The imports that worked then are not run again. "
                           "--refresh starts anew");
  }
  for (const std::string& option : draft.index_options) {
    page.row("index", after(option, " "));
  }
  if (const auto code = recipe::code_to_run(summary); !is_made && !code.empty()) {
    page.row("builds", listed(code) + ". A build runs their own code");
  }
  if (is_made) {
    page.row("pins", summary.pins_file);
    page.gap();
    page.paragraph("To start, in the project's directory:");
    page.whole_line("  " + for_shell({"source", summary.environment + "/bin/activate"}));
    if (!summary.start.empty()) {
      page.whole_line("  " + for_shell(summary.start));
    }
  }
}

}  // namespace gpuwhy::report
