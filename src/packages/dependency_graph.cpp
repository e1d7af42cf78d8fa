#include "packages/dependency_graph.hpp"

#include <array>
#include <ranges>
#include <set>

#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

using Edges = std::vector<const Edge*>;
using Causes = std::set<Cause>;
using DeadEnd = std::optional<Causes>;

bool is_needed(const Edges& edges) { return !std::ranges::all_of(edges, &Edge::only_constrains); }

Candidates meeting(const Node& node, const Edges& edges) {
  Candidates admitted = node.installable;
  Candidates unlocked = ~node.needs_pin;
  for (const Edge* each : edges) {
    admitted &= each->admitted;
    unlocked |= each->pinned;
  }
  return admitted & unlocked;
}

bool clashes(const Node& node, const Edges& edges) {
  return is_needed(edges) && meeting(node, edges).none();
}

bool implies(const Edge& earlier, const Edge& edge) {
  return (earlier.admitted & ~edge.admitted).none() && (edge.pinned & ~earlier.pinned).none() &&
         (edge.extras.empty() || std::ranges::equal(edge.extras, earlier.extras)) &&
         (edge.only_constrains || !earlier.only_constrains);
}

Causes causes_of(const Edges& edges, Causes causes = {}) {
  for (const Edge* each : edges) {
    for (; each != nullptr; each = each->asked_for_extra) {
      causes.insert(each->cause);
    }
  }
  return causes;
}

std::vector<Demand> demands_of(const Edges& edges) {
  const auto demands = edges | std::views::transform([](const Demand* each) { return *each; });
  return {demands.begin(), demands.end()};
}

class Backjumper {
 public:
  Backjumper(DependencyGraph& graph, int max_steps) : graph_(graph), steps_left_(max_steps) {}

  tl::expected<Resolution, Clash> run(std::vector<Edge>& roots) {
    DeadEnd dead_end;
    for (size_t index = 0; index < roots.size() && !dead_end; ++index) {
      roots[index].cause = index;
      dead_end = activate(roots[index]);
    }
    dead_end = dead_end ? dead_end : choose_next();
    if (!dead_end) {
      return Resolution{chosen_, demands_of(active_)};
    }
    Clash clash{{}, demands_of(first_clash_), steps_left_ < 0};
    for (const Cause& each : *dead_end) {
      clash.wanted.push_back(std::get<size_t>(each));
    }
    return tl::unexpected(clash);
  }

 private:
  // Blames the latest demand, and as few of the others as possible.
  Causes explain_clash(const Node& node) {
    Edges demands = node.demands;
    for (const Edge* each : node.demands | std::views::reverse | std::views::drop(1)) {
      Edges fewer = demands;
      std::erase(fewer, each);
      demands = clashes(node, fewer) ? fewer : demands;
    }
    first_clash_ = first_clash_.empty() ? demands : first_clash_;
    return causes_of(demands);
  }

  DeadEnd activate(const Edge& edge) {
    Node& node = *edge.node;
    active_.push_back(&edge);
    node.was_pinned = node.was_pinned || edge.pinned.any();
    if (std::ranges::any_of(node.demands, [&](const Edge* each) { return implies(*each, edge); })) {
      return std::nullopt;
    }
    if (!edge.only_constrains && !is_needed(node.demands)) {
      queue_.push_back(&node);
    }
    node.demands.push_back(&edge);
    if (clashes(node, node.demands)) {
      return explain_clash(node);
    }
    if (node.chosen && !edge.admitted[*node.chosen]) {
      return causes_of({&edge}, {node.candidates[*node.chosen]});
    }
    return node.chosen ? activate_all(*node.candidates[*node.chosen], edge.extras, &edge)
                       : DeadEnd();
  }

  DeadEnd activate_all(const Build& release, std::span<const std::string> extras,
                       const Edge* asked_for_extra) {
    for (const std::string& extra : extras) {
      for (Edge& edge : graph_.edges_from(release, extra)) {
        if (has(edge.node->demands, &edge)) {
          continue;
        }
        edge.cause = &release;
        edge.asked_for_extra = asked_for_extra;
        if (DeadEnd dead_end = activate(edge)) {
          return dead_end;
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Node* next_open() const {
    const auto next = std::ranges::min_element(queue_, {}, [](const Node* each) {
      return std::pair(each->chosen.has_value(), !each->was_pinned);
    });
    return next != queue_.end() && !(*next)->chosen ? *next : nullptr;
  }

  DeadEnd try_candidate(Node& node, size_t index) {
    const size_t active = active_.size();
    const size_t queued = queue_.size();
    const Build& release = *node.candidates[index];
    node.chosen = index;
    chosen_.push_back(&release);
    DeadEnd& last_failure = failures_[&release];
    const auto holds = [&](const Cause& each) {
      return each.index() == 0 || has(chosen_, std::get<const Build*>(each));
    };
    DeadEnd dead_end = last_failure && std::ranges::all_of(*last_failure, holds)
                           ? last_failure
                           : activate_all(release, std::array{std::string()}, nullptr);
    for (size_t at = 0; at < node.demands.size() && !dead_end; ++at) {
      dead_end = activate_all(release, node.demands[at]->extras, node.demands[at]);
    }
    last_failure = dead_end ? std::move(dead_end) : choose_next();
    if (last_failure) {
      for (; active_.size() > active; active_.pop_back()) {
        std::erase(active_.back()->node->demands, active_.back());
      }
      queue_.resize(queued);
      chosen_.pop_back();
      node.chosen.reset();
    }
    return last_failure;
  }

  DeadEnd choose_next() {
    Node* node = next_open();
    if (node == nullptr) {
      return std::nullopt;
    }
    Causes causes;
    const Candidates open = meeting(*node, node->demands);
    for (size_t index = 0; index < node->candidates.size(); ++index) {
      if (!open[index]) {
        continue;
      }
      // A dead end without causes ends the whole search.
      DeadEnd dead_end = --steps_left_ < 0 ? Causes() : try_candidate(*node, index);
      if (!dead_end || dead_end->erase(node->candidates[index]) == 0) {
        return dead_end;
      }
      causes.merge(*dead_end);
      if (next_open() != node) {
        return choose_next();  // That attempt pinned another package, which now goes first.
      }
    }
    return causes_of(node->demands, std::move(causes));
  }

  DependencyGraph& graph_;
  int steps_left_;
  Edges active_;
  Edges first_clash_;
  std::vector<Node*> queue_;  // In the order in which they became needed.
  Builds chosen_;
  std::map<const Build*, DeadEnd> failures_;
};

}  // namespace

tl::expected<Resolution, Clash> DependencyGraph::search(std::vector<Edge> roots, int max_steps) {
  for (auto& [name, node] : nodes_) {
    node.demands.clear();
    node.chosen.reset();
    node.was_pinned = false;
  }
  return Backjumper(*this, max_steps).run(roots);
}

}  // namespace gpuwhy::catalogue
