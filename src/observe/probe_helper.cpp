#include "observe/probe_helper.hpp"

#include "inventory/deadline.hpp"
#include "system/helper.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {

using End = ProbeStep::End;

StepAnswer failed_step(const system::ChildResult& result) {
  using ChildEnd = system::ChildResult::End;
  constexpr size_t kLongestMessage = 300;
  const std::vector<std::string> said = lines(result.output + "\n" + result.errors);
  const End end = result.end == ChildEnd::hung      ? End::hung
                  : result.end == ChildEnd::crashed ? End::crashed
                                                    : End::failed;
  return {
      end, 0,
      result.describe_end() +
          (said.empty() ? "" : ": " + join(words(said.front().substr(0, kLongestMessage)), " "))};
}

ProbeHelper::ProbeHelper(Variables variables, const DriverUse& use)
    : variables_(std::move(variables)) {
  // The replay has followed LD_PRELOAD, whose libraries may only load inside Python.
  variables_.erase("LD_PRELOAD");
  use.choice().apply_to(variables_);
  variables_["CUDA_CACHE_DISABLE"] = "1";
  // Otherwise CUDA 11 loads every kernel of cuDNN and cuBLAS onto the GPU.
  variables_.emplace("CUDA_MODULE_LOADING", "LAZY");
}

StepAnswer ProbeHelper::exchange(const std::string& request) {
  const auto answer = child_->ask(request);
  if (!answer) {
    return failed_step(std::exchange(child_, nullptr)->wait());
  }
  const auto status = static_cast<int>(parse_integer(before(*answer, " ")).value_or(0));
  return {status == 0 ? End::ok : End::failed, status, std::string(after(*answer, " "))};
}

StepAnswer ProbeHelper::ask(const std::string& request) {
  if (!child_) {
    child_ = system::start_helper({{"probe"}, variables_, inventory::deadline(variables_), true});
    for (const std::string& earlier : setup_requests_) {
      if (StepAnswer answer = exchange(earlier); !answer.ok()) {
        child_ = nullptr;
        return {End::skipped, 0, "the GPU could not be started a second time: " + answer.text};
      }
    }
  }
  return exchange(request);
}

StepAnswer ProbeHelper::set_up(const std::string& request) {
  StepAnswer answer = ask(request);
  if (answer.ok()) {
    setup_requests_.push_back(request);
  }
  return answer;
}

StepAnswer ProbeHelper::open(const ProbePart& part) {
  for (const std::string& path : part.needs) {
    if (StepAnswer answer = ask("open " + path); !answer.ok()) {
      return answer;
    }
  }
  return part.kind == ProbeStep::Kind::driver ? set_up("driver " + part.path)
                                              : ask("open " + part.path);
}

void ProbeHelper::leave_gpu() {
  const auto init = std::ranges::find(setup_requests_, "init");
  setup_requests_.erase(init == setup_requests_.end() ? init : init + 1, setup_requests_.end());
}

}  // namespace gpuwhy::observe
