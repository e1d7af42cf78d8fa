// The search, on a simulator whose findings follow from a few environment variables.
#include <gtest/gtest.h>

#include <random>

#include "repair/alternatives.hpp"
#include "repair/search.hpp"
#include "report/fix_text.hpp"

namespace gpuwhy::repair {
namespace {

using Judge = std::function<std::vector<Finding>(const VariableChanges&)>;

class ScriptedSimulator : public Simulator {
 public:
  explicit ScriptedSimulator(Judge judge) : judge_(std::move(judge)) {}

  [[nodiscard]] Target target_of(const Trial& /*trial*/) const override { return {}; }
  [[nodiscard]] Origin origin_of(const Trial& /*trial*/,
                                 const std::string& /*package*/) const override {
    return {};
  }
  [[nodiscard]] std::vector<Candidate> own_candidates(const Trial& /*trial*/,
                                                      const Finding& finding) const override {
    std::vector<Candidate> candidates;
    candidates.reserve(finding.fixes.size());
    for (const Fix& fix : finding.fixes) {
      candidates.push_back({{fix}, &fix});
    }
    return candidates;
  }

  SearchResult search_first_fault(int budget = kReplayBudget) {
    const Attempt start{{}, simulate({})};
    return search(*this, start,
                  {.fault = start.trial->diagnosis.findings.data(),
                   .reach = Reach::launch,
                   .budget = budget});
  }

 private:
  TrialPointer run(const Fix& fix) override {
    auto trial = std::make_shared<Trial>();
    trial->diagnosis.findings = judge_(fix.variables());
    if (fix.variables().contains("BLIND")) {
      trial->diagnosis.unknowns.push_back({"anything", "", true});
    }
    return trial;
  }

  Judge judge_;
};

// A fault whose advice is to set each of these.
Finding fault(const std::string& subject, const std::vector<std::string>& names) {
  Finding finding{.code = Code::library_missing, .subject = subject};
  for (const std::string& name : names) {
    finding.fixes.emplace_back(SetVariable{name, "1"});
  }
  return finding;
}

std::vector<std::string> summaries(const SearchResult& result) {
  std::vector<std::string> found;
  found.reserve(result.found.size());
  for (const Attempt& attempt : result.found) {
    found.push_back(report::summary_of(attempt.fix));
  }
  return found;
}

TEST(Search, AdviceThatLeavesTheFaultIsRefuted) {
  ScriptedSimulator simulator([](const VariableChanges& set) {
    return std::vector<Finding>(set.contains("B") ? 0 : 1, fault("first", {"A", "B"}));
  });
  const SearchResult result = simulator.search_first_fault();
  EXPECT_EQ(summaries(result), std::vector<std::string>{"set B=1"});
  EXPECT_EQ(result.refuted.size(), 1U);
  EXPECT_FALSE(result.ran_out);
}

TEST(Search, AFaultThatComesToLightBecomesAFurtherStep) {
  ScriptedSimulator simulator([](const VariableChanges& set) {
    return std::vector<Finding>(set.contains("C") ? 0 : 1, set.contains("A")
                                                               ? fault("second", {"B", "C"})
                                                               : fault("first", {"A"}));
  });
  EXPECT_EQ(summaries(simulator.search_first_fault()),
            std::vector<std::string>{"set A=1; then set C=1"});
}

TEST(Search, AFixThatBringsAFaultWithoutAFixIsADeadEnd) {
  ScriptedSimulator simulator([](const VariableChanges& set) {
    return std::vector{set.contains("A") ? fault("second", {}) : fault("first", {"A"})};
  });
  const SearchResult result = simulator.search_first_fault();
  EXPECT_TRUE(result.found.empty());
  ASSERT_TRUE(result.dead_end);
  EXPECT_EQ(result.dead_end->second.subject, "second");
}

TEST(Search, HidingAFaultIsNotFixingIt) {
  ScriptedSimulator simulator([](const VariableChanges& set) {
    return std::vector<Finding>(set.empty() ? 1 : 0, fault("first", {"BLIND"}));
  });
  EXPECT_TRUE(simulator.search_first_fault().found.empty());
}

// Each step under TRAP brings a new fault, with ten new steps.
std::vector<Finding> with_a_trap(const VariableChanges& set) {
  if (!set.contains("TRAP")) {
    return std::vector<Finding>(set.empty() ? 1 : 0, fault("first", {"TRAP", "GOOD"}));
  }
  std::vector<std::string> names;
  for (char letter = 'a'; letter < 'k'; ++letter) {
    names.push_back(std::to_string(set.size()) + letter);
  }
  return {fault(names.front(), names)};
}

TEST(Search, AHopelessCandidateLeavesBudgetForTheNext) {
  ScriptedSimulator simulator(with_a_trap);
  const SearchResult result = simulator.search_first_fault();
  EXPECT_EQ(summaries(result), std::vector<std::string>{"set GOOD=1"});
  EXPECT_LE(simulator.replays(), kReplayBudget);
}

TEST(Search, RunningOutRefutesNothing) {
  ScriptedSimulator simulator(with_a_trap);
  const SearchResult result = simulator.search_first_fault(4);
  EXPECT_TRUE(result.ran_out);
  EXPECT_TRUE(result.found.empty());
  EXPECT_TRUE(result.refuted.empty());
  EXPECT_EQ(simulator.replays(), 1 + 4);
}

TEST(Search, WhateverItFindsIsCleanAndWithinBudget) {
  int found = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Judge judge = [seed](const VariableChanges& set) {
      std::mt19937 random(seed);
      for (const auto& [name, value] : set) {
        random.discard(static_cast<unsigned>(name.front()));
      }
      const auto letter = [&] { return std::string(1, static_cast<char>('A' + (random() % 12))); };
      const Finding next = fault(letter(), {letter(), letter(), letter()});
      return std::vector<Finding>(!set.empty() && random() % 5 == 0 ? 0 : 1, next);
    };
    ScriptedSimulator simulator(judge);
    for (const Attempt& attempt : simulator.search_first_fault(20).found) {
      EXPECT_TRUE(judge(attempt.fix.variables()).empty()) << seed;
      ++found;
    }
    EXPECT_LE(simulator.replays(), 1 + 20) << seed;
  }
  EXPECT_GT(found, 100);
}

TEST(Alternatives, TheSameReleaseForAnotherCudaIsNearest) {
  Target target{{{3, 10}, "x86_64", ""}, {}};
  target.machine.machine.assumed.emplace().gpus.resize(1);
  const auto nearest = [&](const char* now, int major) {
    return alternatives_to(*Requirement::parse(now), major, target).at(0);
  };
  EXPECT_EQ(nearest("torch==2.5.1", 11).text(), "torch==2.5.1+cu118");
  EXPECT_EQ(nearest("jax[cuda12_pip]==0.4.8", 11).text(), "jax[cuda11_pip]==0.4.8");
  EXPECT_EQ(nearest("cupy-cuda12x==13.3.0", 11).text(), "cupy-cuda11x==13.3.0");
  EXPECT_FALSE(is_on_pypi(nearest("jax==0.4.8", 12)));
  EXPECT_TRUE(is_on_pypi(nearest("jax==0.4.30", 12)));
}

TEST(FixText, EachStepHasOneCommand) {
  Fix fix(DropPathEntry{"LD_LIBRARY_PATH", "/old", {}}, "one cuDNN");
  fix.then(PrependPath{"PATH", "/a b", "/a b:/bin"});
  report::Page page({});
  report::write_fix(page, "fix: ", fix);
  EXPECT_EQ(page.text(),
            "fix: one cuDNN:\n"
            "    1. take /old out of LD_LIBRARY_PATH\n"
            "       unset LD_LIBRARY_PATH\n"
            "    2. put /a b first in PATH\n"
            "       export PATH='/a b'\"${PATH:+:$PATH}\"\n");
}

}  // namespace
}  // namespace gpuwhy::repair
