#include <random>
#include <set>

#include <gtest/gtest.h>

#include "packages/conda_solver.hpp"
#include "packages/planned_source.hpp"
#include "repair/forecast.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::catalogue {
namespace {

using Lines = std::vector<std::string>;
using Indexes = std::vector<size_t>;

const Platform kLinux{.python = {3, 11}, .cpu = "x86_64", .as_of = ""};

// "?" marks a constraint.
std::vector<Wanted> wanted(const Lines& lines) {
  std::vector<Wanted> all;
  std::ranges::transform(lines, std::back_inserter(all), [](const std::string& line) {
    const bool constrains = line.starts_with('?');
    return Wanted{Requirement::parse(line.substr(constrains ? 1 : 0)).value(), constrains};
  });
  return all;
}

Lines labels(const Builds& builds) {
  Lines all;
  std::ranges::transform(builds, std::back_inserter(all), &Build::label);
  return all;
}

Builds resolved(const Lines& lines, const Platform& platform = kLinux) {
  return resolve(platform, wanted(lines), false).value().releases;
}

Indexes blamed(const Lines& lines, const Platform& platform = kLinux) {
  const auto resolution = resolve(platform, wanted(lines), false);
  EXPECT_TRUE(!resolution && !resolution.error().ran_out);
  return resolution ? Indexes() : resolution.error().wanted;
}

tl::expected<Builds, Unsolved> solved(const Lines& lines, const std::optional<Version>& cuda = {},
                                      const Platform& platform = kLinux) {
  std::vector<CondaSpec> specs;
  std::ranges::transform(lines, std::back_inserter(specs),
                         [](const std::string& line) { return CondaSpec::parse(line).value(); });
  return solve(platform, cuda, specs);
}

TEST(Catalogue, EveryPackageParsesAndFitsTheSearch) {
  std::set<std::string> keys;
  for (const std::string& line :
       lines(after(embedded::file("data/catalogue/releases.tsv"), "\n"))) {
    keys.emplace(before(line, "\t"));
  }
  ASSERT_TRUE(keys.contains("torch") && keys.contains("conda:pytorch"));
  for (const std::string& key : keys) {
    const bool is_conda = key.starts_with("conda:");
    const auto& builds = is_conda ? conda_builds_of(key.substr(6)) : releases_of(key);
    EXPECT_FALSE(builds.empty()) << key;
    // pip's search also has a place for the installed release.
    EXPECT_LE(builds.size() + (is_conda ? 0 : 1), Candidates().size()) << key;
    EXPECT_TRUE(is_conda || std::ranges::is_sorted(builds, std::greater(), &Build::version)) << key;
  }
  EXPECT_TRUE(releases_of("left-pad").empty());
}

TEST(Catalogue, ALayoutHoldsWhatTheLoaderReads) {
  const Build& cublas = *resolved({"nvidia-cublas-cu12==12.1.3.1"}).front();
  const File& library = layout_of(cublas).at("nvidia/cublas/lib/libcublas.so.12");
  ASSERT_TRUE(library.elf);
  EXPECT_EQ(library.elf->soname, "libcublas.so.12");
  EXPECT_TRUE(has(library.elf->needed, "libcublasLt.so.12"));
}

TEST(PlannedSource, TheLastWheelOverwritesASharedFile) {
  World world;
  PlannedSource source(
      world, resolved({"nvidia-cudnn-cu11==9.1.0.70", "nvidia-cudnn-cu12==9.5.1.17"}), nullptr);
  const std::string directory = world.python.search_path.front().path + "/nvidia/cudnn/lib";
  EXPECT_EQ(source.file(directory), FileKind::directory);
  EXPECT_EQ(source.file(directory + "/libcudnn.so.8"), FileKind::absent);
  EXPECT_EQ(source.listing(directory, "libcudnn.so"), (Lines{"libcudnn.so.9"}));
  const Release release = source.release(directory + "/libcudnn.so.9");
  EXPECT_EQ(release.version, (Version{9, 5, 1}));
  ASSERT_EQ(release.owners.size(), 2U);
  EXPECT_EQ(release.owner()->name, "nvidia-cudnn-cu12");
}

TEST(Resolver, TakesTheNewestReleaseForThePythonAndTheDate) {
  EXPECT_EQ(labels(resolved({"numpy"}, {{3, 8}, "x86_64", ""})), (Lines{"numpy 1.24.4"}));
  EXPECT_EQ(labels(resolved({"numpy"}, {{3, 11}, "x86_64", "2024-06-01"})),
            (Lines{"numpy 1.26.4"}));
}

TEST(Resolver, GoesBackOnAnEarlierChoice) {
  EXPECT_EQ(labels(resolved({"numpy", "scipy>=1.11,<1.12"})),
            (Lines{"numpy 1.26.4", "scipy 1.11.4"}));
}

TEST(Resolver, FollowsMarkersAndExtras) {
  EXPECT_TRUE(has(labels(resolved({"torch==2.4.1"})), "nvidia-cudnn-cu12 9.1.0.70"));
  EXPECT_EQ(build_named(resolved({"torch==2.4.1"}, {{3, 11}, "aarch64", ""}), "nvidia-cudnn-cu12"),
            nullptr);
  EXPECT_EQ(build_named(resolved({"jax==0.4.30"}), "jax-cuda12-plugin"), nullptr);
  // jax[cuda12] asks for an extra of the plugin, which brings cuDNN.
  const Builds with_extra = resolved({"jax==0.4.30", "jax[cuda12]"});
  EXPECT_TRUE(has(labels(with_extra), "jax-cuda12-plugin 0.4.30"));
  EXPECT_NE(build_named(with_extra, "nvidia-cudnn-cu12"), nullptr);
}

TEST(Resolver, OnlyAPinReachesAnIndexThatWasNotGiven) {
  EXPECT_EQ(resolved({"torch==2.4.1"}).front()->label(), "torch 2.4.1");
  EXPECT_EQ(resolved({"torch==2.4.1+cu118"}).front()->label(), "torch 2.4.1+cu118");
  Platform with_index = kLinux;
  with_index.indexes = {"https://download.pytorch.org/whl/cu118"};
  EXPECT_EQ(resolved({"torch==2.4.1"}, with_index).front()->label(), "torch 2.4.1+cu118");
}

TEST(Resolver, AConstraintBoundsButInstallsNothing) {
  EXPECT_TRUE(resolved({"?numpy<2"}).empty());
  EXPECT_EQ(labels(resolved({"?numpy<2", "numpy"})), (Lines{"numpy 1.26.4"}));
}

TEST(Resolver, ALockIsTakenAsItIs) {
  EXPECT_EQ(labels(resolve(kLinux, wanted({"torch==2.4.1"}), true).value().releases),
            (Lines{"torch 2.4.1"}));
}

TEST(Resolver, KeepsAnInstalledReleaseThatFits) {
  Platform platform = kLinux;
  platform.installed = resolved({"numpy==1.24.4"});
  EXPECT_EQ(labels(resolved({"numpy"}, platform)), (Lines{"numpy 1.24.4"}));
  EXPECT_EQ(labels(resolved({"numpy>=1.25,<2"}, platform)), (Lines{"numpy 1.26.4"}));
}

TEST(Resolver, BlamesOnlyTheRequirementsThatConflict) {
  EXPECT_EQ(blamed({"scipy", "torch==2.4.1", "numpy<2", "torchvision==0.18.1"}), (Indexes{1, 3}));
  EXPECT_EQ(blamed({"numpy", "torch==1.11.0"}), (Indexes{1}));
  EXPECT_EQ(blamed({"torch", "scipy", "?torch==1.11.0"}), (Indexes{0, 2}));
}

TEST(Resolver, BlamesTheRightOnesAmongThousands) {
  Lines lines(2000, "numpy>=1.20");
  lines[700] = "torch==2.4.1";
  lines[1900] = "torchvision==0.18.1";
  EXPECT_EQ(blamed(lines), (Indexes{700, 1900}));
}

TEST(Resolver, RunningOutOfStepsIsNoClash) {
  Platform hurried = kLinux;
  hurried.max_steps = static_cast<int>(resolved({"torch==2.4.1"}).size());
  EXPECT_TRUE(resolve(hurried, wanted({"torch==2.4.1"}), false));
  --hurried.max_steps;
  const auto resolution = resolve(hurried, wanted({"torch==2.4.1"}), false);
  ASSERT_FALSE(resolution);
  EXPECT_TRUE(resolution.error().ran_out);
  EXPECT_TRUE(resolution.error().wanted.empty());
}

TEST(Resolver, AForecastThatRunsOutOfStepsIsUnknown) {
  repair::Target target{kLinux, {}};
  target.platform.max_steps = 2;
  const Diagnosis diagnosis = repair::forecast(target, wanted({"torch"})).diagnosis;
  EXPECT_EQ(diagnosis.verdict, Verdict::unknown);
  EXPECT_TRUE(diagnosis.findings.empty());
  EXPECT_TRUE(std::ranges::any_of(diagnosis.unknowns, &Unknown::decisive));
}

// Up to six lines, of which about half bound the version.
Lines random_lines(std::mt19937& chance, const Lines& names,
                   const std::vector<Build>& (*builds_of)(const std::string&)) {
  const Lines relations{"==", ">=", "<="};
  Lines lines(1 + (chance() % 6));
  for (std::string& line : lines) {
    line = names[chance() % names.size()];
    const std::vector<Build>& builds = builds_of(std::string(before(line, "[")));
    if (const size_t kind = chance() % 6; kind < relations.size()) {
      line += relations[kind];
      line += before(builds[chance() % builds.size()].version.text, "+");
    }
  }
  return lines;
}

// Follows the metadata itself, and does not trust the resolver's list of demands.
void expect_met(const Requirement& requirement, const Builds& releases,
                Table<std::set<std::string>>& seen) {
  const Build* release = build_named(releases, requirement.name);
  ASSERT_NE(release, nullptr) << requirement.text();
  EXPECT_TRUE(admits(requirement.specifiers, release->version)) << requirement.text();
  EXPECT_TRUE(kLinux.takes(*release)) << release->label();
  // torch 2.0 and triton require each other.
  if (!seen[release->name].insert(join(requirement.extras, ",")).second) {
    return;
  }
  Lines extras = requirement.extras;
  extras.emplace_back();
  Variables markers = kLinux.markers();
  for (const std::string& extra : extras) {
    markers["extra"] = extra;
    for (const std::string& text : release->requirements) {
      if (marker_holds(parsed(text).marker, markers).value()) {
        expect_met(parsed(text), releases, seen);
      }
    }
  }
}

TEST(Resolver, ResolutionsAreCompleteAndBlamedRequirementsClashByThemselves) {
  const Lines names = words(
      "jax jax[cuda12] jaxlib torch torchvision torchaudio triton tensorflow[and-cuda] "
      "cupy-cuda12x numpy scipy ml-dtypes nvidia-cudnn-cu12");
  std::mt19937 chance(15);
  int clashes = 0;
  constexpr int kRounds = 150;
  for (int round = 0; round < kRounds; ++round) {
    const Lines lines = random_lines(chance, names, releases_of);
    SCOPED_TRACE(join(lines, " "));
    const std::vector<Wanted> all = wanted(lines);
    const auto resolution = resolve(kLinux, all, false);
    if (resolution) {
      Table<std::set<std::string>> seen;
      for (const Wanted& each : all) {
        expect_met(each.requirement, resolution->releases, seen);
      }
      EXPECT_EQ(seen.size(), resolution->releases.size());
    } else if (!resolution.error().ran_out) {
      ++clashes;
      Lines culprits;
      std::ranges::transform(resolution.error().wanted, std::back_inserter(culprits),
                             [&](size_t index) { return lines[index]; });
      EXPECT_FALSE(blamed(culprits).empty());
    }
  }
  EXPECT_GT(clashes, kRounds / 10);
  EXPECT_LT(clashes, kRounds * 3 / 4);
}

TEST(CondaSolver, KeepsToTheDriversCuda) {
  const auto builds = solved({"pytorch=*=*cuda*"}, Version{11, 8});
  ASSERT_TRUE(builds);
  EXPECT_EQ(build_named(*builds, "pytorch")->build.substr(0, 6), "cuda11");
  EXPECT_EQ(solved({"cuda-version=12", "pytorch=*=cuda11*"}), tl::unexpected(Unsolved::clash));
}

TEST(CondaSolver, TriesInstalledBuildsFirst) {
  Platform platform = kLinux;
  platform.installed = {build_named(solved({"numpy<2"}).value(), "numpy")};
  EXPECT_EQ(solved({"numpy"}, {}, platform).value().front(), platform.installed.front());
  EXPECT_GE(solved({"numpy>=2"}, {}, platform).value().front()->version.part(0), 2);
}

TEST(CondaSolver, RunningOutOfStepsIsNoClash) {
  Platform hurried = kLinux;
  hurried.max_steps = 1;
  EXPECT_EQ(solved({"pytorch"}, {}, hurried), tl::unexpected(Unsolved::ran_out));
}

void expect_consistent(const Builds& builds) {
  for (const Build* build : builds) {
    for (const auto* texts : {&build->requirements, &build->constraints}) {
      for (const std::string& text : *texts) {
        const CondaSpec& spec = parsed_spec(text);
        const Build* other = build_named(builds, spec.name);
        const bool may_be_absent =
            texts == &build->constraints || conda_builds_of(spec.name).empty();
        EXPECT_TRUE(other != nullptr ? spec.admits(other->version, other->build) : may_be_absent)
            << build->label() << " needs " << text;
      }
    }
  }
}

TEST(CondaSolver, SolutionsAreConsistentAndDoNotDependOnOrderToExist) {
  const Lines names = words("jax jaxlib pytorch torchvision numpy scipy cuda-version cudnn mkl");
  std::mt19937 chance(15);
  int solutions = 0;
  constexpr int kRounds = 100;
  for (int round = 0; round < kRounds; ++round) {
    Lines lines = random_lines(chance, names, conda_builds_of);
    SCOPED_TRACE(join(lines, " "));
    const auto builds = solved(lines);
    std::ranges::reverse(lines);
    if (!builds) {
      EXPECT_TRUE(builds.error() == Unsolved::ran_out || !solved(lines));
      continue;
    }
    ++solutions;
    expect_consistent(*builds);
    for (const std::string& line : lines) {
      const CondaSpec spec = CondaSpec::parse(line).value();
      const Build* build = build_named(*builds, spec.name);
      EXPECT_TRUE(build != nullptr && spec.admits(build->version)) << line;
    }
  }
  EXPECT_GT(solutions, kRounds / 4);
}

}  // namespace
}  // namespace gpuwhy::catalogue
