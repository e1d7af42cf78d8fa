// The conversation with the helper during a probe. system/helper_probe.cpp lists the requests.
#pragma once

#include <memory>

#include "model/probe.hpp"
#include "system/child.hpp"

namespace gpuwhy::observe {

struct StepAnswer {
  ProbeStep::End end = ProbeStep::End::ok;
  int status = 0;
  std::string text{};

  [[nodiscard]] bool ok() const { return end == ProbeStep::End::ok; }
};

// How a child that did not succeed ended, with its last words.
StepAnswer answer_of_end(const system::ChildResult& result);

class ProbeHelper {
 public:
  ProbeHelper(Variables variables, const DriverUse& use);

  // Where the last request killed the helper, a new one is first brought to the same point.
  StepAnswer ask(const std::string& request);
  // The same, for a request that later ones build on.
  StepAnswer build_on(const std::string& request);
  // Loads the part's files, and stops at the first that fails.
  StepAnswer open(const ProbePart& part);
  // The next context takes the place of all that came after cuInit.
  void leave_gpu();

  [[nodiscard]] bool is_alive() const { return child_ != nullptr; }

 private:
  StepAnswer exchange(const std::string& request);

  Variables variables_;
  std::unique_ptr<system::Child> child_;
  std::vector<std::string> foundation_;
};

}  // namespace gpuwhy::observe
