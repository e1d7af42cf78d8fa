#include "observe/probe_helper.hpp"

#include "inventory/deadline.hpp"
#include "system/helper.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {

using End = ProbeStep::End;

StepAnswer answer_of_end(const system::ChildResult& result) {
  using ChildEnd = system::ChildResult::End;
  constexpr size_t kLongestWords = 300;
  const std::vector<std::string> said = lines(result.output + "\n" + result.errors);
  const End end = result.end == ChildEnd::hung      ? End::hung
                  : result.end == ChildEnd::crashed ? End::crashed
                                                    : End::failed;
  return {end, 0,
          "it " + result.describe_end() +
              (said.empty() ? "" : ": " + join(words(said.front().substr(0, kLongestWords)), " "))};
}

ProbeHelper::ProbeHelper(Variables variables, const DriverUse& use)
    : variables_(std::move(variables)) {
  // The replay has followed LD_PRELOAD, whose libraries may need a Python around them.
  variables_.erase("LD_PRELOAD");
  variables_.erase("CUDA_VISIBLE_DEVICES");
  if (use.visible_devices) {
    variables_["CUDA_VISIBLE_DEVICES"] = *use.visible_devices;
  }
  variables_["CUDA_CACHE_DISABLE"] = "1";
  // Else CUDA 11 puts every kernel of cuDNN and cuBLAS on the card.
  variables_.emplace("CUDA_MODULE_LOADING", "LAZY");
}

StepAnswer ProbeHelper::exchange(const std::string& request) {
  const auto answer = child_->ask(request);
  if (!answer) {
    return answer_of_end(std::exchange(child_, nullptr)->wait());
  }
  const auto status = static_cast<int>(parse_integer(before(*answer, " ")).value_or(0));
  return {status == 0 ? End::ok : End::failed, status, std::string(after(*answer, " "))};
}

StepAnswer ProbeHelper::ask(const std::string& request) {
  if (!child_) {
    child_ = system::start_helper({{"probe"}, variables_, inventory::deadline(variables_), true});
    for (const std::string& earlier : foundation_) {
      if (StepAnswer answer = exchange(earlier); !answer.ok()) {
        child_ = nullptr;
        return {End::skipped, 0, "the GPU could not be started a second time: " + answer.text};
      }
    }
  }
  return exchange(request);
}

StepAnswer ProbeHelper::build_on(const std::string& request) {
  StepAnswer answer = ask(request);
  if (answer.ok()) {
    foundation_.push_back(request);
  }
  return answer;
}

StepAnswer ProbeHelper::open(const ProbePart& part) {
  for (const std::string& path : part.needs) {
    if (StepAnswer answer = ask("open " + path); !answer.ok()) {
      return answer;
    }
  }
  return part.kind == ProbeStep::Kind::driver ? build_on("driver " + part.path)
                                              : ask("open " + part.path);
}

void ProbeHelper::leave_gpu() {
  const auto init = std::ranges::find(foundation_, "init");
  foundation_.erase(init == foundation_.end() ? init : init + 1, foundation_.end());
}

}  // namespace gpuwhy::observe
