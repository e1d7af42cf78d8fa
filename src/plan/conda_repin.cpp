#include "plan/conda_repin.hpp"

#include "plan/repin.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

using catalogue::Build;
using catalogue::Builds;
using Specs = std::vector<CondaSpec>;

// Bounds on the search, which keep a plan well under half a second.
constexpr int kMostReplays = 40;
constexpr int kMostCondaRounds = 5;

Specs present_in(Specs specs) {
  std::erase_if(specs, [](const CondaSpec& each) { return each.name.empty(); });
  return specs;
}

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
      return each.name == name + "-gpu" || each.name == name + "-cpu";
    });
  }
  const auto place = static_cast<size_t>(same - specs.begin());
  rewrite(same != specs.end() ? *same : specs.emplace_back(), text);
  return place;
}

class CondaSearch {
 public:
  CondaSearch(Target target, const Specs& specs, const std::vector<Wanted>& wanted)
      : target_(std::move(target)), specs_(specs), wanted_(wanted) {}

  std::optional<Specs> run() {
    const std::vector<std::string> jaxlibs = options_for("jaxlib");
    const std::vector<std::string> torches = options_for("pytorch");
    std::multimap<std::pair<int, size_t>, std::vector<std::string>> ranked;
    for (size_t jaxlib = 0; jaxlib < jaxlibs.size(); ++jaxlib) {
      for (size_t torch = 0; torch < torches.size(); ++torch) {
        std::vector<std::string> pins{jaxlibs[jaxlib], torches[torch]};
        std::erase(pins, "");
        ranked.emplace(std::pair(static_cast<int>(pins.size()), jaxlib + torch), pins);
      }
    }
    for (const auto& [rank, pins] : ranked) {
      if (auto found =
              replays_ < kMostReplays * (rank.first + 1) ? completed(pins) : std::nullopt) {
        return found;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Builds> solve(const Specs& specs) const {
    return catalogue::solve(target_.platform, target_.machine.machine.assumed->cuda,
                            present_in(specs));
  }

  // "" for no change, and then its CUDA builds, the nearest to the release that is asked for first.
  [[nodiscard]] std::vector<std::string> options_for(const std::string& name) const {
    Specs own = specs_;
    std::erase_if(own,
                  [&](const CondaSpec& each) { return conda_framework_of(each.name) != name; });
    const bool is_brought =
        name == "pytorch" && std::ranges::any_of(specs_, [](const CondaSpec& each) {
          return each.name.starts_with("torch");
        });
    if (own.empty() && !is_brought) {
      return {""};
    }
    std::vector<std::string> options = cuda_pins_near(name, own, target_);
    options.insert(options.begin(), "");
    return options;
  }

  // Takes the pins off those lines that cannot stand beside the ones at `held`. A metapackage that
  // still cannot goes. A framework keeps its pin unless a new one stands for it.
  bool make_room(Specs& specs, const std::vector<size_t>& held,
                 std::vector<size_t>& loosened) const {
    if (solve(specs)) {
      return true;
    }
    Specs kept;
    for (const size_t index : held) {
      kept.push_back(specs[index]);
    }
    if (held.empty() || !solve(kept)) {
      return false;
    }
    for (size_t index = 0; index < specs.size(); ++index) {
      kept.push_back(specs[index]);
      if (solve(kept)) {
        continue;
      }
      const std::string name = specs[index].name;
      const bool follows =
          conda_framework_of(name).empty() || std::ranges::any_of(held, [&](size_t each) {
            return specs[each].name == conda_framework_of(name);
          });
      rewrite(specs[index], name);
      if (name.starts_with("pytorch-")) {
        specs[index] = {};
      }
      kept.back() = specs[index];
      if (!follows || !solve(kept)) {
        return false;
      }
      add_once(loosened, index);
    }
    return true;
  }

  // The line that answers a finding, where one that is no framework can. Else "".
  [[nodiscard]] std::string cure_for(const Finding& finding) const {
    const std::optional<Version>& supported = target_.machine.machine.assumed->cuda;
    for (const Fix& fix : finding.fixes) {
      for (const std::string& bound : fix.packages.install) {
        if (bound.starts_with("numpy<") || bound.starts_with("scipy<")) {
          return bound;
        }
      }
    }
    if (finding.code == Code::ptxas_missing || finding.code == Code::libdevice_missing) {
      return finding.code == Code::ptxas_missing ? "cuda-nvcc-tools" : "cuda-nvvm-tools";
    }
    if (supported && (finding.code == Code::driver_too_old || finding.code == Code::ptx_too_new)) {
      return "cuda-version<=" + supported->first(2).text();
    }
    const bool has_range =
        finding.needed.starts_with('>') && CondaSpec::parse("cudnn" + finding.needed);
    return finding.subject.starts_with("libcudnn.") && has_range ? "cudnn" + finding.needed : "";
  }

  std::optional<Specs> completed(const std::vector<std::string>& pins) {
    Specs specs = specs_;
    std::vector<size_t> loosened;
    std::vector<size_t> held;
    held.reserve(pins.size());
    for (const std::string& pin : pins) {
      held.push_back(put(specs, pin));
    }
    for (int round = 0; round < kMostCondaRounds && make_room(specs, held, loosened); ++round) {
      pin_again(specs, std::exchange(loosened, {}));
      const CondaChoice choice = choose_conda(target_, present_in(specs));
      if (!choice.doubt.empty()) {
        break;
      }
      target_.conda = choice.builds;
      ++replays_;
      const Diagnosis diagnosis = forecast(target_, wanted_).diagnosis;
      const Finding* fault = find_where(
          diagnosis.findings, [](const Finding& each) { return calls_for_repin(each, false); });
      if (fault == nullptr) {
        return diagnosis.verdict != Verdict::unknown ? std::optional(specs) : std::nullopt;
      }
      const std::string cure = cure_for(*fault);
      const auto is_it = [&](const CondaSpec& each) { return each.text.ends_with(cure); };
      if (cure.empty() || std::ranges::any_of(specs, is_it)) {
        break;
      }
      add_once(held, put(specs, cure));
    }
    return std::nullopt;
  }

  // What was pinned is pinned again: jax to its jaxlib's release, the rest to what it now gets.
  void pin_again(Specs& specs, const std::vector<size_t>& loosened) const {
    for (const size_t index : loosened) {
      const std::string name = specs[index].name;
      const Builds builds = solve(specs).value_or(Builds());
      for (const std::string& like : {name == "jax" ? "jaxlib" : name, name}) {
        const Build* build = catalogue::build_named(builds, like);
        Specs pinned = specs;
        if (build != nullptr) {
          rewrite(pinned[index], name + "=" + build->version.text);
        }
        if (solve(pinned)) {
          specs = pinned;
          break;
        }
      }
    }
  }

  Target target_;
  const Specs& specs_;
  const std::vector<Wanted>& wanted_;
  int replays_ = 0;
};

}  // namespace

std::optional<Specs> find_conda_repin(const Target& target, const Specs& specs,
                                      const std::vector<Wanted>& wanted) {
  return CondaSearch(target, specs, wanted).run();
}

}  // namespace gpuwhy::repair
