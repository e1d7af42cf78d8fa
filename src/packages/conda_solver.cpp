#include "packages/conda_solver.hpp"

#include "packages/dependency_graph.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

class CondaGraph : public DependencyGraph {
 public:
  CondaGraph(const Platform& platform, const std::optional<Version>& cuda)
      : platform_(platform),
        // conda installs the latest patch release of a Python.
        python_(*PackageVersion::parse(platform.python.first(2).text() + ".99")),
        abi_(*PackageVersion::parse(platform.python.first(2).text())),
        cuda_(cuda ? PackageVersion::parse(cuda->text()) : std::nullopt) {}

  Edge edge_for(const CondaSpec& spec) {
    Edge edge{{}, &node_for(spec.name)};
    edge.only_constrains = edge.node->candidates.empty();  // Such as Python and the driver.
    for (size_t index = 0; const Build* each : edge.node->candidates) {
      edge.admitted[index++] = spec.admits(each->version, each->build);
    }
    return edge;
  }

 private:
  [[nodiscard]] bool suits_target(const Build& build) const {
    const auto is_met = [&](const std::string& text) {
      if (text.starts_with("__cuda")) {
        return !cuda_ || parsed_spec(text).admits(*cuda_);
      }
      if (text.starts_with("python_abi") && text.ends_with('t') != platform_.is_free_threaded) {
        return false;
      }
      return !text.starts_with("python") ||
             parsed_spec(text).admits(text.starts_with("python_abi") ? abi_ : python_);
    };
    return (platform_.as_of.empty() || build.date <= platform_.as_of) &&
           std::ranges::all_of(build.requirements, is_met) &&
           std::ranges::all_of(build.constraints, is_met);
  }

  Node make_node(const std::string& name) override {
    Node node;
    std::ranges::copy_if(platform_.installed, std::back_inserter(node.candidates),
                         [&](const Build* each) { return each->name == name; });
    for (const Build& build : conda_builds_of(name)) {
      add_once(node.candidates, &build);
    }
    for (size_t index = 0; const Build* each : node.candidates) {
      node.installable.set(index++, suits_target(*each));
    }
    return node;
  }

  std::vector<Edge> make_edges(const Build& build, const std::string& /*extra*/) override {
    std::vector<Edge> edges;
    for (const auto* texts : {&build.requirements, &build.constraints}) {
      for (const std::string& text : *texts) {
        edges.push_back(cached(known_, text, [&] { return edge_for(parsed_spec(text)); }));
        edges.back().only_constrains |= texts == &build.constraints;
      }
    }
    return edges;
  }

  Platform platform_;
  PackageVersion python_;
  PackageVersion abi_;
  std::optional<PackageVersion> cuda_;
  Table<Edge> known_;
};

}  // namespace

tl::expected<Builds, Unsolved> solve(const Platform& platform, const std::optional<Version>& cuda,
                                     const std::vector<CondaSpec>& specs) {
  static std::map<std::pair<Platform, std::optional<Version>>, CondaGraph> graphs;
  CondaGraph& graph = cached(graphs, {platform, cuda}, [&] { return CondaGraph(platform, cuda); });
  std::vector<Edge> roots;
  std::ranges::transform(specs, std::back_inserter(roots),
                         [&](const CondaSpec& each) { return graph.edge_for(each); });
  const auto resolution = graph.search(std::move(roots), platform.max_steps);
  if (!resolution) {
    return tl::unexpected(resolution.error().ran_out ? Unsolved::ran_out : Unsolved::clash);
  }
  return resolution->releases;
}

const CondaSpec& parsed_spec(const std::string& term) {
  static Table<CondaSpec> known;
  return cached(known, term, [&] { return CondaSpec::parse(term).value(); });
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
