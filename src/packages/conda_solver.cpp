#include "packages/conda_solver.hpp"

#include <array>
#include <bitset>

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

constexpr size_t kMostBuilds = 512;  // Of one package; scripts/catalogue/conda.py keeps to it.
constexpr size_t kMostPackages = 256;
constexpr int kMostCondaSteps = 20000;

using Candidates = std::bitset<kMostBuilds>;
// The choices that a dead end rests on. One that it does not rest on is not tried again.
using Blame = std::bitset<kMostPackages>;

struct Term {
  CondaSpec spec;
  const std::vector<Build>* builds = nullptr;  // Null for Python and the driver.
  Candidates admitted{};
};

Term term_of(const CondaSpec& spec) {
  Term term{spec};
  if (const std::vector<Build>& builds = conda_builds_of(spec.name); !builds.empty()) {
    term.builds = &builds;
    for (size_t index = 0; index < builds.size(); ++index) {
      term.admitted[index] = spec.admits(builds[index].version, builds[index].build);
    }
  }
  return term;
}

const Term& term_of(const std::string& text) {
  static Table<Term> known;
  const auto found = known.find(text);
  return (found != known.end() ? found
                               : known.emplace(text, term_of(CondaSpec::parse(text).value())).first)
      ->second;
}

struct Slot {
  const std::vector<Build>* builds = nullptr;
  Candidates open{};
  Blame blame{};
  bool is_needed = false;
};

struct State {
  std::vector<Slot> slots;
  std::vector<size_t> queue;  // The slots that are needed, in the order in which they came to be.
};

class Solver {
 public:
  Solver(const Platform& platform, const std::optional<Version>& cuda)
      : as_of_(platform.as_of),
        // A target is taken to have a late patch of its Python.
        python_(*PackageVersion::parse(platform.python.first(2).text() + ".99")),
        abi_(*PackageVersion::parse(platform.python.first(2).text())),
        cuda_(cuda ? PackageVersion::parse(cuda->text()) : std::nullopt) {
    for (const Build* build : platform.installed) {
      const std::vector<Build>& builds = conda_builds_of(build->name);
      preferred_[&builds].push_back(static_cast<size_t>(build - builds.data()));
    }
  }

  std::optional<Builds> run(const std::vector<CondaSpec>& specs) {
    State state;
    for (const CondaSpec& spec : specs) {
      if (narrow(state, term_of(spec), true, {})) {
        return std::nullopt;
      }
    }
    return choose_next(state) ? std::nullopt : std::optional(chosen_);
  }

 private:
  [[nodiscard]] bool target_meets(const CondaSpec& spec) const {
    if (spec.name == "__cuda") {
      return !cuda_ || spec.admits(*cuda_);
    }
    return spec.admits(spec.name == "python" ? python_ : abi_);
  }

  bool suits_target(const Build& build) {
    const auto is_met = [&](const std::string& text) {
      const bool is_targets = text.starts_with("python") || text.starts_with("__");
      return !is_targets || target_meets(term_of(text).spec);
    };
    return (as_of_.empty() || build.date <= as_of_) &&
           std::ranges::all_of(build.requirements, is_met) &&
           std::ranges::all_of(build.constraints, is_met);
  }

  const Candidates& those_for_target(const std::vector<Build>& builds) {
    const auto [entry, is_new] = for_target_.try_emplace(&builds);
    for (size_t index = 0; is_new && index < builds.size(); ++index) {
      entry->second[index] = suits_target(builds[index]);
    }
    return entry->second;
  }

  std::optional<Blame> narrow(State& state, const Term& term, bool is_needed, const Blame& blame) {
    if (term.builds == nullptr) {
      return std::nullopt;
    }
    const auto index = static_cast<size_t>(
        std::ranges::find(state.slots, term.builds, &Slot::builds) - state.slots.begin());
    if (index == state.slots.size()) {
      state.slots.push_back({term.builds, those_for_target(*term.builds)});
    }
    Slot& slot = state.slots[index];
    if ((slot.open & ~term.admitted).any()) {
      slot.open &= term.admitted;
      slot.blame |= blame;
    }
    if (is_needed && !slot.is_needed) {
      slot.is_needed = true;
      slot.blame |= blame;
      state.queue.push_back(index);
    }
    return slot.is_needed && slot.open.none() ? std::optional(slot.blame) : std::nullopt;
  }

  std::optional<Blame> try_build(State state, size_t index) {
    Slot& slot = state.slots[state.queue[chosen_.size()]];
    const Build& build = (*slot.builds)[index];
    const Blame own = Blame().set(chosen_.size());
    slot.open = Candidates().set(index);
    slot.blame = own;
    chosen_.push_back(&build);
    for (const auto* texts : {&build.requirements, &build.constraints}) {
      for (const std::string& text : *texts) {
        if (auto dead_end = narrow(state, term_of(text), texts == &build.requirements, own)) {
          return dead_end;
        }
      }
    }
    return choose_next(state);
  }

  std::optional<Blame> choose_next(const State& state) {
    const size_t level = chosen_.size();
    if (level == state.queue.size()) {
      return std::nullopt;
    }
    const Slot& slot = state.slots[state.queue[level]];
    Blame blame = slot.blame;
    Candidates untried = slot.open;
    const std::vector<size_t>& preferred = preferred_[slot.builds];
    for (size_t turn = 0; turn < preferred.size() + slot.builds->size(); ++turn) {
      const size_t index = turn < preferred.size() ? preferred[turn] : turn - preferred.size();
      if (!untried[index]) {
        continue;
      }
      untried.reset(index);
      // Blaming nothing ends the whole search.
      const auto dead_end = ++steps_ > kMostCondaSteps ? Blame() : try_build(state, index);
      if (!dead_end) {
        return std::nullopt;
      }
      chosen_.resize(level);
      if (!dead_end->test(level)) {
        return dead_end;
      }
      blame |= *dead_end;
    }
    return blame.reset(level);
  }

  std::string as_of_;
  PackageVersion python_;
  PackageVersion abi_;
  std::optional<PackageVersion> cuda_;
  std::map<const std::vector<Build>*, Candidates> for_target_;
  std::map<const std::vector<Build>*, std::vector<size_t>> preferred_;
  Builds chosen_;
  int steps_ = 0;
};

}  // namespace

std::optional<Builds> solve(const Platform& platform, const std::optional<Version>& cuda,
                            const std::vector<CondaSpec>& specs) {
  return Solver(platform, cuda).run(specs);
}

const CondaSpec& parsed_spec(const std::string& term) { return term_of(term).spec; }

const Build* build_named(const Builds& builds, std::string_view name) {
  const auto found = std::ranges::find(builds, name, &Build::name);
  return found != builds.end() ? *found : nullptr;
}

const Build* as_pip_sees(const Build& build) {
  const registry::Entry* entry_of = registry::of_conda(build.name);
  if (entry_of == nullptr ||
      (entry_of->conda.name != build.name && !entry_of->is_wheel(build.name))) {
    return nullptr;
  }
  static std::map<const Build*, Build> known;
  const auto [entry, is_new] = known.try_emplace(&build);
  Build& seen = entry->second;
  if (is_new) {
    seen.name = registry::wheel_name_of(build.name);
    seen.version = build.version;
    // Some builds call themselves 2.3.1.post300, which does not meet "torch==2.3.1".
    const Layout& layout = layout_of(build);
    const auto file = layout.find(std::string(kSitePackages) + "/" + seen.name + "/version.py");
    if (file != layout.end() && file->second.literals.contains("__version__ =")) {
      seen.version =
          PackageVersion::parse(build.filled_in(file->second.literals.at("__version__ =").front()))
              .value_or(build.version);
    }
  }
  return &seen;
}

}  // namespace gpuwhy::catalogue
