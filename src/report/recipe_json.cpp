#include "report/json_values.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

Json of_proposal(const recipe::Summary& summary) {
  const recipe::Draft& draft = *summary.draft;
  const auto of_package = [](const auto& each) {
    return object(
        {{"name", each.first}, {"version", each.second.version}, {"address", each.second.address}});
  };
  const auto of_move = [](const recipe::VersionChange& each) {
    return object(
        {{"name", each.name}, {"from", each.from}, {"to", each.to}, {"reason", each.reason}});
  };
  const auto of_left = [](const auto& each) {
    return object({{"name", each.first}, {"reason", each.second}});
  };
  Table<std::string> left_out = draft.left_out;
  std::erase_if(left_out, [&](const auto& each) { return has(draft.from_conda, each.first); });
  const uint64_t bytes = recipe::bytes_in(draft.lock);
  return object({{"python", draft.python.text()},
                 {"resolved", summary.is_resolved},
                 {"proven_on", summary.proven_on},
                 {"packages", array(draft.lock, of_package)},
                 {"changes", array(recipe::changes_in(summary), of_move)},
                 {"left_out", array(left_out, of_left)},
                 {"from_conda_forge", draft.from_conda},
                 {"builds", recipe::code_to_run(summary)},
                 {"download_bytes", bytes > 0 ? Json(bytes) : Json()},
                 {"environment", summary.environment},
                 {"pins_file", summary.pins_file},
                 {"start", summary.start.empty() ? Json() : Json(summary.start)}});
}

}  // namespace

Json of_recipe(const recipe::Summary& summary) {
  const recipe::Recipe& recipe = summary.recipe;
  const auto of_line = [](const Unread& each) {
    return object({{"where", each.where}, {"text", each.what}, {"why", each.why}});
  };
  return object(
      {{"name", recipe.name},
       {"sources", recipe.sources},
       {"passed_over", array(recipe.manifest.passed_over, of_line)},
       {"date", recipe.date},
       {"python", summary.authors_python.text()},
       {"extras", recipe.extras},
       {"script", recipe.script},
       {"requirements",
        array(recipe.requirements, [](const Wanted& each) { return each.requirement.text(); })},
       {"setup", summary.draft ? of_proposal(summary) : Json()},
       {"obstacle", summary.draft ? "" : summary.draft.error()}});
}

}  // namespace gpuwhy::report
