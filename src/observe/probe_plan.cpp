#include <array>

#include "model/tables.hpp"
#include "observe/probe.hpp"
#include "packages/registry.hpp"
#include "replay/copies.hpp"
#include "replay/process.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {
namespace {

using Kind = ProbeStep::Kind;

// The helper has its own C library, and a second one would crash it.
bool is_of_glibc(const std::string& name) {
  constexpr std::array kStems{"libc", "libm", "libdl", "librt", "libpthread", "libutil"};
  return has(kStems, before(name, ".so")) || name.starts_with("ld-linux");
}

bool is_first_part_of_cudnn(const std::string& name) {
  return name.starts_with("libcudnn_graph.") || name.starts_with("libcudnn_ops_infer.");
}

class Planner {
 public:
  Planner(Explorer& explorer, const Outcome& outcome) : explorer_(explorer), outcome_(outcome) {}

  ProbePlan plan(const std::string& framework) {
    ProbePlan plan;
    plan.framework = framework;
    plan.title = framework.empty() ? "The driver alone" : outcome_.title_of(framework);
    plan.driver_use = *outcome_.driver;
    plan.driver = {.fault = "no libcuda.so.1 can be loaded"};
    if (const std::optional<Load>& load = plan.driver_use.load) {
      const std::optional<Version>& version = plan.driver_use.driver->version;
      plan.driver = {Kind::driver, load->path, version ? version->text() : ""};
    }
    plan.pools = outcome_.pools;
    for (const auto& [kind, stem] : {std::pair(Kind::cublas, "libcublas"),
                                     {Kind::cudnn, "libcudnn"},
                                     {Kind::nvrtc, "libnvrtc"}}) {
      if (auto part = library_part(kind, stem, framework)) {
        plan.libraries.push_back(std::move(*part));
      }
    }
    plan.compiler = compiler(framework);
    return plan;
  }

 private:
  [[nodiscard]] const Load* loaded(const std::string& name) const {
    return find_where(outcome_.loads, [&](const Load& load) {
      const auto& elf = explorer_.library(load.path).elf;
      return load.lookup.name == name || (elf && elf->soname == name);
    });
  }

  // Each file comes after all that it links.
  void add_with_links(const std::string& path, std::vector<std::string>& files) {
    if (has(visited_, path)) {
      return;
    }
    visited_.push_back(path);
    const auto& elf = explorer_.library(path).elf;
    for (const std::string& name : elf ? elf->needed : std::vector<std::string>()) {
      if (const Load* load = is_of_glibc(name) ? nullptr : loaded(name)) {
        add_with_links(load->path, files);
      }
    }
    files.push_back(path);
  }

  ProbePart part_of(Kind kind, const Load& load) {
    const std::optional<Version>& version = load.release.version;
    ProbePart part{kind, load.path, version ? version->text() : ""};
    visited_.clear();
    // A library opens its other parts by name, and takes any that is loaded already.
    for (const Load& other : outcome_.loads) {
      const std::string name(base_name(other.lookup.name));
      if (kind == Kind::cudnn ? is_first_part_of_cudnn(name)
                              : kind == Kind::nvrtc && name.starts_with("libnvrtc-builtins")) {
        add_with_links(other.path, part.needs);
      }
    }
    add_with_links(load.path, part.needs);
    std::erase(part.needs, load.path);
    return part;
  }

  std::optional<ProbePart> library_part(Kind kind, std::string_view stem,
                                        const std::string& framework) {
    const Need* need = find_where(outcome_.needs, [&](const Need& each) {
      return each.framework == framework && tables::library_stem(each.name) == stem;
    });
    if (need != nullptr && need->failure) {
      return ProbePart{.kind = kind,
                       .fault = "no " + need->name + " can be loaded",
                       .optional = !need->only_for.empty()};
    }
    // What a framework links is no need of its own. Most link NVRTC, and few ever call it.
    const Load* load = find_where(outcome_.loads, [&](const Load& each) {
      return need != nullptr
                 ? each.path == need->got->path && tables::library_stem(each.path) == stem
                 : kind != Kind::nvrtc && each.on_behalf_of == framework &&
                       tables::library_stem(each.lookup.name) == stem;
    });
    // Where the parts of cuDNN lie apart, the need holds the part that tells the version.
    load = load == nullptr && need != nullptr ? loaded(need->name) : load;
    if (load == nullptr) {
      return std::nullopt;
    }
    ProbePart part = part_of(kind, *load);
    if (need != nullptr && !need->met()) {
      part.fault = need->got->release.version->text() + " starts, but " +
                   outcome_.title_of(framework) + " needs " + need->range->in_words();
    }
    part.optional = need != nullptr && !need->only_for.empty();
    return part;
  }

  std::optional<ProbePart> compiler(const std::string& framework) {
    const ToolUse* use = find_where(
        outcome_.tools, [&](const ToolUse& each) { return each.framework == framework; });
    if (use == nullptr) {
      const Load* linker = find_where(outcome_.loads, [](const Load& each) {
        return tables::library_stem(each.lookup.name) == "libnvJitLink";
      });
      // JAX looks for no ptxas where it compiles inside the process.
      const auto release =
          Version::parse(framework == "jax" ? outcome_.framework("jax")->version : "");
      return linker != nullptr && release &&
                     registry::behaves("jax.compiles-with-nvjitlink", *release)
                 ? std::optional(part_of(Kind::nvjitlink, *linker))
                 : std::nullopt;
    }
    ProbePart part{.kind = Kind::ptxas, .optional = use->optional || !use->only_for.empty()};
    if (!use->chosen) {
      part.fault = "there is none that XLA would take";
      return part;
    }
    const Version& version = *use->chosen->tool.version;
    part.path = use->chosen->path;
    part.version = version.text();
    if (version < use->refused_below) {
      part.fault =
          part.version + " works, but XLA refuses any before " + use->refused_below->text();
    }
    return part;
  }

  Explorer& explorer_;
  const Outcome& outcome_;
  std::vector<std::string> visited_;
};

}  // namespace

std::vector<ProbePlan> plan_probes(Explorer& explorer, std::vector<Outcome>& outcomes) {
  std::vector<ProbePlan> plans;
  for (size_t index = 0; index < outcomes.size(); ++index) {
    const Outcome& outcome = outcomes[index];
    for (const FrameworkUse& framework : outcome.frameworks) {
      if (outcome.driver && framework.cuda && !framework.kept_off_gpu &&
          std::ranges::count(plans, framework.name, &ProbePlan::framework) == 0) {
        plans.push_back(Planner(explorer, outcome).plan(framework.name));
        plans.back().outcome = index;
      }
    }
  }
  if (replay::Process process(explorer); plans.empty() && process.start()) {
    process.start_driver(replay::Loader::kProgram);
    Outcome& outcome = outcomes.emplace_back(std::move(process.outcome()));
    replay::add_copies(explorer, outcome);
    plans.push_back(Planner(explorer, outcome).plan(""));
    plans.back().outcome = outcomes.size() - 1;
  }
  return plans;
}

}  // namespace gpuwhy::observe
