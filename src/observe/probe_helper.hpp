// Sends requests to the helper during a probe. system/helper_probe.cpp lists the requests.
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

// How a child that did not succeed ended, with the first line that it printed.
StepAnswer failed_step(const system::ChildResult& result);

class ProbeHelper {
 public:
  ProbeHelper(Variables variables, const DriverUse& use);

  // If the last request killed the helper, starts a new one and repeats the setup requests first.
  StepAnswer ask(const std::string& request);
  // The same, for a setup request, which later ones depend on.
  StepAnswer set_up(const std::string& request);
  // Loads the part's files, and stops at the first that fails.
  StepAnswer open(const ProbePart& part);
  // Forgets the setup requests after cuInit, before the next GPU is tried.
  void leave_gpu();

  [[nodiscard]] bool is_alive() const { return child_ != nullptr; }

 private:
  StepAnswer exchange(const std::string& request);

  Variables variables_;
  std::unique_ptr<system::Child> child_;
  std::vector<std::string> setup_requests_;
};

}  // namespace gpuwhy::observe
