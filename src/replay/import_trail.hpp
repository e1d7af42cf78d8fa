// An ImportChain while the walk is under way. A large program has tens of thousands, which share
// their beginnings, and only the few that lead to a library are ever spelled out.
#pragma once

#include <algorithm>
#include <memory>

#include "model/outcome.hpp"

namespace gpuwhy::replay {

class ImportTrail {
 public:
  [[nodiscard]] ImportTrail then(ImportStep step) const {
    ImportTrail longer;
    longer.size_ = size_ + 1;
    longer.is_lazy_ = is_lazy_;
    longer.is_certain_ = is_certain_ && step.reach == python::Reach::always;
    longer.last_ = std::make_shared<const Link>(Link{last_, std::move(step)});
    return longer;
  }

  // A lazy module may hand out a placeholder, and leave the import undone.
  [[nodiscard]] ImportTrail lazily() const {
    ImportTrail same = *this;
    same.is_lazy_ = true;
    return same;
  }

  [[nodiscard]] bool is_lazy() const { return is_lazy_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool is_certain() const { return is_certain_; }

  [[nodiscard]] ImportChain chain() const {
    ImportChain steps;
    for (const Link* link = last_.get(); link != nullptr; link = link->before.get()) {
      steps.push_back(link->step);
    }
    std::ranges::reverse(steps);
    return steps;
  }

 private:
  struct Link {
    std::shared_ptr<const Link> before;
    ImportStep step;
  };

  std::shared_ptr<const Link> last_;
  size_t size_ = 0;
  bool is_certain_ = true;
  bool is_lazy_ = false;
};

}  // namespace gpuwhy::replay
