// The search behind resolve() and solve(). It is depth-first, with backjumping: a dead end names
// the requirements and the choices that caused it, and the search returns straight to the latest of
// those choices. That release is then skipped for as long as the other causes hold.
#pragma once

#include <span>
#include <variant>

#include "packages/resolver.hpp"

namespace gpuwhy::catalogue {

using Cause = std::variant<size_t, const Build*>;  // The index of a root, or a chosen release.

struct Node;

// A requirement, with the candidates that it admits. Only pip's set `requirement`.
struct Edge : Demand {
  Node* node = nullptr;
  std::span<const std::string> extras{};
  Candidates admitted{};
  Candidates pinned{};
  Cause cause{};
  const Edge* asked_for_extra = nullptr;
};

// A package.
struct Node {
  Builds candidates;       // In order of preference.
  Candidates installable;  // On this platform.
  Candidates needs_pin;    // It is yanked, or on an index that was not given.

  // The state of the current search.
  std::vector<const Edge*> demands;  // Without those that an earlier one implies.
  std::optional<size_t> chosen;
  bool was_pinned = false;  // As in uv, it keeps its priority after the pin is gone.
};

// A repair searches the same graph thousands of times, so it is built on demand and then kept.
class DependencyGraph {
 public:
  virtual ~DependencyGraph() = default;

  tl::expected<Resolution, Clash> search(std::vector<Edge> roots, int max_steps);
  std::vector<Edge>& edges_from(const Build& release, const std::string& extra) {
    return cached(edges_, {&release, extra}, [&] { return make_edges(release, extra); });
  }

 protected:
  Node& node_for(const std::string& name) {
    return cached(nodes_, name, [&] { return make_node(name); });
  }

 private:
  virtual Node make_node(const std::string& name) = 0;
  virtual std::vector<Edge> make_edges(const Build& release, const std::string& extra) = 0;

  Table<Node> nodes_;
  std::map<std::pair<const Build*, std::string>, std::vector<Edge>> edges_;
};

}  // namespace gpuwhy::catalogue
