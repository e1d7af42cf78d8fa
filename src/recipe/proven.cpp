#include "recipe/proven.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/import_result.hpp"
#include "util/text.hpp"

namespace gpuwhy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LockedPackage, version, date, bytes, form, address)

namespace recipe {

std::string name_of_proven(const Recipe& recipe, const std::vector<std::string>& circumstances) {
  std::vector<std::string> facts = concatenated(circumstances, {recipe.date, recipe.script});
  const auto add = [&](std::string_view kind, const Requirement& each) {
    facts.push_back(fmt::format("{} {};{}", kind, each.text(), each.marker));
  };
  for (const Wanted& each : recipe.requirements) {
    add(each.only_constrains ? "constraint" : "requirement", each.requirement);
  }
  for (const Wanted& each : recipe.locked) {
    add("locked", each.requirement);
  }
  for (const Requirement& each : recipe.manifest.overrides) {
    add("override", each);
  }
  for (const Requirement& each : recipe.mentioned) {
    add("mentioned", each);
  }
  std::ranges::transform(recipe.remote, std::back_inserter(facts), &RemotePackage::address);
  for (const LocalProject& each : recipe.manifest.projects) {
    facts.push_back(fmt::format("{} {} {}", each.directory, each.name, each.is_compiled));
  }
  for (const auto* names : {&recipe.from_conda, &recipe.conda_programs, &recipe.unread_projects,
                            &recipe.without_dependencies, &recipe.manifest.indexes}) {
    facts.push_back(join(*names, " "));
  }
  for (const Use& use : recipe.uses) {
    facts.push_back(fmt::format("{} {} {}", statement_of(use.import), static_cast<int>(use.weight),
                                use.is_unconditional));
    for (const RealImport::Setting& each : use.import.settings) {
      facts.push_back(each.name + "=" + each.value.value_or(""));
    }
  }
  return fmt::format("{:016x}.json", std::hash<std::string>()(join(facts, "\n")));
}

std::string write_proven(const Proven& proven) {
  const Draft& draft = proven.draft;
  std::vector<std::string> held;
  std::ranges::transform(draft.held, std::back_inserter(held),
                         [](const auto& each) { return each.second.text(); });
  return nlohmann::json{{"day", proven.day},
                        {"recipe_date", proven.recipe_date},
                        {"dated_by", proven.dated_by},
                        {"worked", proven.worked},
                        {"python", draft.python.text()},
                        {"cutoff", draft.cutoff},
                        {"held", held},
                        {"index_options", draft.index_options},
                        {"undated", draft.undated},
                        {"left_out", draft.left_out},
                        {"from_conda", draft.from_conda},
                        {"reasons", draft.reasons},
                        {"authors", draft.authors},
                        {"lock", draft.lock}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Proven> read_proven(std::string_view text, const Recipe& recipe) try {
  const auto json = nlohmann::json::parse(text);
  const auto python = Version::parse(json.at("python").get<std::string>());
  Proven proven{.day = json.at("day"),
                .recipe_date = json.at("recipe_date"),
                .dated_by = json.at("dated_by"),
                .draft = {.python = python.value_or(Version()), .cutoff = json.at("cutoff")},
                .worked = json.at("worked").get<std::vector<bool>>()};
  Draft& draft = proven.draft;
  json.at("index_options").get_to(draft.index_options);
  json.at("undated").get_to(draft.undated);
  json.at("left_out").get_to(draft.left_out);
  json.at("from_conda").get_to(draft.from_conda);
  json.at("reasons").get_to(draft.reasons);
  json.at("authors").get_to(draft.authors);
  json.at("lock").get_to(draft.lock);
  for (const std::string& each : json.at("held").get<std::vector<std::string>>()) {
    if (const auto pin = Requirement::parse(each)) {
      draft.held[pin->name] = *pin;
    }
  }
  return python && proven.worked.size() == recipe.uses.size() ? std::optional(proven)
                                                              : std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace recipe
}  // namespace gpuwhy
