// The edits that might cure a finding, before any of them is replayed.
#pragma once

#include "repair/trial.hpp"

namespace gpuwhy::repair {

// Variants of one idea, the best first. The first that works stands for them all.
struct Candidate {
  std::vector<Fix> tries;
  const Fix* advice = nullptr;  // The finding's own fix that it comes from, if any.
  bool is_last_resort = false;
};

// `finding` is one of the trial's. Changes of variables, the smallest first.
std::vector<Candidate> launch_candidates(const Trial& trial, const Finding& finding);
std::vector<Candidate> package_candidates(const Trial& trial, const Finding& finding);

// Says which Python it takes, where only a newer one has a build of `package` that would do.
std::optional<Fix> advise_newer_python(const Trial& trial, const std::string& package);

// A library, with the files beside it that it opens by name: cuDNN's parts and the like.
std::vector<std::string> with_parts(Explorer& explorer, const std::string& path);

}  // namespace gpuwhy::repair
