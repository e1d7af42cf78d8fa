#include "repair/dry_runs.hpp"

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "packages/requirements.hpp"
#include "repair/alternatives.hpp"
#include "repair/blockers.hpp"
#include "repair/install_commands.hpp"
#include "repair/installed.hpp"
#include "repair/wheel_choice.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;

// Where the catalogue lacks the very build, the one that it had chosen stands in.
void take_over_move(const World& world, const Move& move, PackageChange& change) {
  const Build* build = move.conda ? find_where(catalogue::conda_builds_of(move.name),
                                               [&](const Build& each) {
                                                 return each.version.text == move.version &&
                                                        each.build == move.build;
                                               })
                                  : release_of({.name = move.name,
                                                .version = move.version,
                                                .build = "",
                                                .location = "",
                                                .metadata = "",
                                                .installer = "",
                                                .requirements = {}},
                                               platform_of(world));
  catalogue::Builds& builds = move.conda ? change.conda_builds : change.arriving;
  if (build != nullptr && !(move.conda && builds.empty())) {
    std::erase_if(builds, [&](const Build* each) { return each->name == move.name; });
    builds.push_back(build);
  } else if (move.conda && move.version.empty()) {
    add_once(change.conda_dropped, move.name);
  }
}

// The replay cannot tell this of a build that the catalogue lacks.
void add_lost_gpus(const World& world, const PackageChange& planned, PackageChange& change) {
  for (const Move& move : change.moves) {
    const Package* present = move.conda ? conda_package(world, move.name) : nullptr;
    const Build* foreseen = catalogue::build_named(planned.conda_builds, move.name);
    if (present != nullptr && (foreseen == nullptr || !foreseen->build.starts_with("cpu")) &&
        present->build.starts_with("cuda") && move.build.starts_with("cpu")) {
      change.blockers.push_back({"", "conda would change " + present->label() + " to a CPU build"});
    }
  }
}

// False where the installer has been told all that there is to tell.
bool name_blockers(const std::vector<Blocker>& blockers, const World& world,
                   std::vector<std::string>& named) {
  const size_t before = named.size();
  for (const Blocker& blocker : blockers) {
    if (installed_wheel(world, blocker.package) != nullptr && !has(named, blocker.package)) {
      named.push_back(blocker.package);
    } else if (!blocker.requirement.empty()) {
      add_once(named, blocker.requirement);
    }
  }
  return named.size() > before;
}

// A build from source can take hours, and may not fit either.
void forbid_builds(const std::vector<std::string>& named, PackageChange& change) {
  for (const std::string& text : named) {
    add_once(change.options, "--only-binary " + requirement_name(text));
  }
}

std::string describe_other_moves(const World& world, const PackageChange& change) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> others;
  for (const Move& move : change.moves) {
    const Package* present =
        move.conda ? conda_package(world, move.name) : installed_wheel(world, move.name);
    if (present != nullptr && present->version != move.version &&
        !move.name.starts_with("nvidia-") &&
        std::ranges::count(move.conda ? change.conda : change.install, move.name,
                           requirement_name) == 0) {
      others.push_back(present->label() +
                       (move.version.empty() ? " to nothing" : " to " + move.version));
    }
  }
  if (others.size() > kMostNamed + 1) {
    others[kMostNamed] = std::to_string(others.size() - kMostNamed) + " more";
    others.resize(kMostNamed + 1);
  }
  return others.empty() ? "" : "the installer will also change " + listed(others);
}

// The command is to do again what the dry run did, and the plan to show it.
void pin_to_answer(const World& world, const PackageChange& planned, PackageChange& change) {
  change.bounds = planned.bounds;
  bool moves_what_was_asked = true;
  for (std::string& text : change.install) {
    const std::string name = requirement_name(text);
    const Move* move = find_where(
        change.moves, [&](const Move& each) { return !each.conda && each.name == name; });
    const bool is_outside = catalogue::releases_of(name).empty();
    const bool was_planned = has(planned.install, text);
    moves_what_was_asked = moves_what_was_asked && (move != nullptr || !is_outside || !was_planned);
    if (move != nullptr && (is_outside || !was_planned)) {
      std::erase(change.bounds, text);
      text = name + "==" + move->version;
      add_once(change.bounds, text);
    }
  }
  if (!moves_what_was_asked) {
    change.blockers.push_back(
        {"", "the installer would leave " + listed(planned.install) + " as they are"});
  }
  // What the catalogue lacks of a wheel is left to the real import.
  change.is_in_catalogue =
      planned.is_in_catalogue || (!planned.uses_conda() && planned.reinstall.empty());
  if (const std::string others = describe_other_moves(world, change); !others.empty()) {
    change.side_effect = others;
  }
}

}  // namespace

void resolve_for_real(const World& world, Explorer& present, const AskInstaller& ask,
                      Trial& trial) {
  constexpr int kMostRounds = 5;
  const PackageChange planned = trial.packages;
  PackageChange& change = trial.packages;
  std::vector<std::string> named;
  name_blockers(planned.blockers, world, named);
  for (int round = 0; round < kMostRounds; ++round) {
    change = planned;
    if (!planned.install.empty()) {
      change.install.insert(change.install.end(), named.begin(), named.end());
      forbid_builds(named, change);
    }
    for (const Action& step : environment_steps(present, trial)) {
      const auto* install = step.as<Install>();
      const InstallerAnswer answer =
          install != nullptr ? ask(step.command, install->installer) : InstallerAnswer();
      if (answer.how != Answered::resolved) {
        change = planned;
        if (answer.how != Answered::cannot_tell) {
          change.blockers.push_back({"", answer.reason});
        }
        return;
      }
      change.moves.insert(change.moves.end(), answer.moves.begin(), answer.moves.end());
    }
    for (const Move& move : change.moves) {
      take_over_move(world, move, change);
    }
    change.blockers = blockers_of(world, present, change);
    if (planned.install.empty() || !name_blockers(change.blockers, world, named)) {
      break;
    }
  }
  add_lost_gpus(world, planned, change);
  pin_to_answer(world, planned, change);
}

}  // namespace gpuwhy::repair
