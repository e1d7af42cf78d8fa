#include <gtest/gtest.h>

#include "model/code.hpp"
#include "model/tables.hpp"
#include "rules/diagnose.hpp"

namespace gpuwhy::rules {
namespace {

// All that "Loaded runtime CuDNN library: 8.3.2 but source was compiled with: 8.8.0" tells.
Outcome outcome_of_log(const Version& loaded) {
  Need need{.framework = "jax",
            .name = "libcudnn.so.8",
            .range = VersionRange::compatible_with({8, 8, 0})};
  need.got.emplace().release.version = loaded;
  Outcome outcome;
  outcome.needs.push_back(need);
  return outcome;
}

// tests/cli has the same rule firing from disk and from that disk's serialised World.
TEST(Rules, LibraryTooOldFiresFromAPartialOutcomeAndAnEmptyWorld) {
  const Diagnosis diagnosis = diagnose({}, std::vector{outcome_of_log({8, 3, 2})});
  ASSERT_EQ(diagnosis.findings.size(), 1U);
  const Finding& finding = diagnosis.findings[0];
  EXPECT_EQ(finding.code, Code::library_too_old);
  EXPECT_EQ(finding.subject, "libcudnn.so.8");
  EXPECT_EQ(finding.found, "8.3.2");
  EXPECT_EQ(finding.needed, ">=8.8,<9");
  EXPECT_EQ(diagnosis.verdict, Verdict::broken);
}

TEST(Rules, APartialOutcomeThatFitsIsSilent) {
  EXPECT_EQ(diagnose({}, std::vector{outcome_of_log({8, 9, 7})}).verdict, Verdict::ok);
}

TEST(Rules, AStartUpThatMayNotHappenGivesAWarningAtMost) {
  Outcome outcome = outcome_of_log({8, 3, 2});
  outcome.only_if = "it rains";
  EXPECT_EQ(diagnose({}, std::vector{outcome}).verdict, Verdict::warning);
}

TEST(Rules, AFailureKnownOnlyByNameStillGetsItsCode) {
  Outcome outcome;
  outcome.needs.push_back({.framework = "jax", .name = "libcudnn.so.8"});
  outcome.needs[0].failure.emplace().lookup.name = "libcudnn.so.8";
  const Diagnosis diagnosis = diagnose({}, std::vector{outcome});
  ASSERT_EQ(diagnosis.findings.size(), 1U);
  EXPECT_EQ(diagnosis.findings[0].code, Code::library_missing);
}

TEST(Rules, EachHasItsOwnCodeAndAnExplanation) {
  for (const Code code : all_codes()) {
    EXPECT_EQ(code_named(name_of(code)), code);
    EXPECT_GT(text_of(code).explanation.size(), 150U) << name_of(code);
  }
}

TEST(Tables, ALibraryIsKnownByItsStemAlone) {
  EXPECT_EQ(tables::family_of("/x/libcudart-e409450e.so.11.0"), &tables::family("cudart"));
  EXPECT_EQ(tables::family_of("libcudnn_ops_infer.so.8"), &tables::family("cudnn"));
  EXPECT_EQ(tables::family_of("libcurl.so.4"), nullptr);
}

}  // namespace
}  // namespace gpuwhy::rules
