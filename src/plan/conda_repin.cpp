#include "plan/repin.hpp"

#include "packages/conda_solver.hpp"
#include "repair/alternatives.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;
using catalogue::Builds;
using Specs = std::vector<CondaSpec>;

// A line keeps the channel that it names.
void rewrite(CondaSpec& spec, const std::string& text) {
  spec = CondaSpec::parse((spec.channel.empty() ? "" : spec.channel + "::") + text).value();
}

// Gives its place: that of the same package, or of a metapackage that stood for it.
size_t put(Specs& specs, const std::string& text) {
  const std::string name = CondaSpec::name_in(text);
  auto same = std::ranges::find(specs, name, &CondaSpec::name);
  if (same == specs.end()) {
    same = std::ranges::find_if(specs, [&](const CondaSpec& each) {
      return is_metapackage(each.name) && conda_framework_of(each.name) == name;
    });
  }
  const auto place = static_cast<size_t>(same - specs.begin());
  rewrite(same != specs.end() ? *same : specs.emplace_back(), text);
  return place;
}

auto solve_for(const Target& target, const Specs& specs) {
  return catalogue::solve(target.platform, target.machine.machine.assumed->cuda, present_in(specs));
}

// Takes the pins off those lines that cannot stand beside the ones at `held`. A metapackage that
// still cannot goes. A framework keeps its pin unless a new one stands for it.
bool make_room(const Target& target, Specs& specs, const std::vector<size_t>& held,
               std::vector<size_t>& loosened) {
  if (solve_for(target, specs)) {
    return true;
  }
  Specs kept;
  for (const size_t index : held) {
    kept.push_back(specs[index]);
  }
  if (held.empty() || !solve_for(target, kept)) {
    return false;
  }
  for (size_t index = 0; index < specs.size(); ++index) {
    kept.push_back(specs[index]);
    if (solve_for(target, kept)) {
      continue;
    }
    const std::string name = specs[index].name;
    const bool follows =
        conda_framework_of(name).empty() || std::ranges::any_of(held, [&](size_t each) {
          return specs[each].name == conda_framework_of(name);
        });
    rewrite(specs[index], name);
    if (is_metapackage(name)) {
      specs[index] = {};
    }
    kept.back() = specs[index];
    if (!follows || !solve_for(target, kept)) {
      return false;
    }
    add_once(loosened, index);
  }
  return true;
}

// What was pinned is pinned again: a framework to the release of its core, the rest to what it now
// gets.
void pin_again(const Target& target, Specs& specs, const std::vector<size_t>& loosened) {
  for (const size_t index : loosened) {
    const std::string name = specs[index].name;
    const Builds builds = solve_for(target, specs).value_or(Builds());
    for (const std::string& like :
         {conda_framework_of(name).empty() ? name : conda_framework_of(name), name}) {
      const Build* build = catalogue::build_named(builds, like);
      Specs pinned = specs;
      if (build != nullptr) {
        rewrite(pinned[index], name + "=" + build->version.text);
      }
      if (solve_for(target, pinned)) {
        specs = pinned;
        break;
      }
    }
  }
}

}  // namespace

Specs present_in(Specs specs) {
  std::erase_if(specs, [](const CondaSpec& each) { return each.name.empty(); });
  return specs;
}

std::optional<Specs> with_conda_pins(const Target& target, Specs specs,
                                     const std::vector<std::string>& pins) {
  std::vector<size_t> held;
  for (const std::string& pin : pins) {
    add_once(held, put(specs, pin));
  }
  std::vector<size_t> loosened;
  if (!make_room(target, specs, held, loosened)) {
    return std::nullopt;
  }
  pin_again(target, specs, loosened);
  return specs;
}

}  // namespace gpuwhy::repair
