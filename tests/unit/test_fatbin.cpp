#include <random>

#include <gtest/gtest.h>

#include "formats/elf/fatbin.hpp"

namespace gpuwhy {
namespace {

using Reach = GpuTarget::Reach;

TEST(Fatbin, KnowsWhichGpusATargetRunsOn) {
  const Version ptx{8, 0};
  EXPECT_TRUE((GpuTarget{86, Reach::usual, {}}.runs_on({8, 9})));
  EXPECT_FALSE((GpuTarget{86, Reach::usual, {}}.runs_on({8, 0})));
  EXPECT_FALSE((GpuTarget{86, Reach::usual, {}}.runs_on({9, 0})));
  EXPECT_TRUE((GpuTarget{86, Reach::usual, ptx}.runs_on({12, 0})));
  EXPECT_FALSE((GpuTarget{120, Reach::exact, ptx}.runs_on({12, 1})));
  EXPECT_TRUE((GpuTarget{100, Reach::family, {}}.runs_on({10, 3})));
  EXPECT_FALSE((GpuTarget{100, Reach::family, ptx}.runs_on({12, 0})));
}

TEST(Fatbin, NoiseBehindAValidHeaderEndsAfterFewReads) {
  std::mt19937 chance(4);
  for (int round = 0; round < 2000; ++round) {
    std::string section("\x50\xED\x55\xBA\x01\0\x10\0\0\x10\0\0\0\0\0\0", 16);
    while (section.size() < 4096) {
      section += static_cast<char>(chance() % 4 == 0 ? chance() : 0);
    }
    int reads = 0;
    read_fatbin([&](uint64_t offset, size_t size) {
      ++reads;
      return section.substr(std::min<uint64_t>(offset, section.size()), size);
    });
    ASSERT_LT(reads, 300);
  }
}

}  // namespace
}  // namespace gpuwhy
