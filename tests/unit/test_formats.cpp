#include <random>

#include <gtest/gtest.h>

#include "formats/elf/ld_cache.hpp"
#include "formats/elf/symbols.hpp"
#include "formats/packaging/metadata.hpp"
#include "report/page.hpp"
#include "system/files.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy {
namespace {

std::string lowest(std::string_view requirement) {
  return lowest_admitted(requirement).value_or(Version()).text();
}

TEST(Version, ComparesNumbersAndKeepsItsText) {
  EXPECT_LT(Version::parse("9.8"), Version::parse("9.10"));
  EXPECT_EQ(Version::parse("0.4.25.dev20240626"), Version::parse("0.4.25+cuda12"));
  EXPECT_EQ(Version::parse("535.183.01").value_or(Version()).text(), "535.183.01");
  EXPECT_FALSE(Version::parse("-1"));
  EXPECT_EQ(VersionRange::compatible_with({8, 8, 1}).specifier(), ">=8.8,<9");
}

TEST(Metadata, FindsTheLowestVersionOfEachSpelling) {
  EXPECT_EQ(lowest("nvidia-cudnn-cu13<10.0,>=9.12.0.46; extra == \"with-cuda\""), "9.12.0.46");
  EXPECT_EQ(lowest("nvidia-cudnn-cu11 (==8.5.0.96) ; platform_system == \"Linux\""), "8.5.0.96");
  EXPECT_EQ(lowest("cudnn >=8.9.7.29,<9.0a0"), "8.9.7.29");
  EXPECT_EQ(lowest("cuda-toolkit[cudart,cufft]==13.2.2"), "13.2.2");
  EXPECT_EQ(lowest("nvidia-cudnn-cu12; python_version > '3'"), "");
  EXPECT_EQ(lowest("numpy<2"), "");
}

TEST(Metadata, ARecordIsSearchedForWholePaths) {
  const std::string record = "a/lib.so.12,sha256=x,7\r\na/lib.so.1,sha256=y,42\r\n";
  EXPECT_EQ(find_in_wheel_record(record, "a/lib.so.1").value_or(RecordedFile()).size, 42U);
  EXPECT_EQ(find_in_wheel_record(record, "a/lib.so.12").value_or(RecordedFile()).size, 7U);
  EXPECT_FALSE(find_in_wheel_record(record, "lib.so.1"));
  const std::string conda = R"({"files": ["lib/a", "lib/b"], "paths_data": {"paths": [
    {"_path": "lib/a", "path_type": "softlink"}, {"_path": "lib/b", "size_in_bytes": 9}]}})";
  EXPECT_EQ(find_in_conda_record(conda, "lib/a").value_or(RecordedFile{1}).size, std::nullopt);
  EXPECT_EQ(find_in_conda_record(conda, "lib/b").value_or(RecordedFile()).size, 9U);
}

TEST(Text, DecodesWhatEditorsSave) {
  using std::string_literals::operator""s;
  EXPECT_EQ(to_utf8("\xFF\xFE"
                    "a\0\xE9\0\x3D\xD8\x00\xDE"s),
            "a\u00e9\U0001F600");
  EXPECT_EQ(to_utf8("\xFE\xFF\0a"s), "a");
  EXPECT_EQ(to_utf8("\xEF\xBB\xBF"
                    "a"),
            "a");
}

TEST(Page, NothingPrintedCanSteerATerminal) {
  EXPECT_EQ(report::printable("a\x1b[2J\n\xc2\x9b\xff\u00e9"),
            "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\u00e9");
}

TEST(Page, WrapsUnderTheLabelAndKeepsPathsWhole) {
  report::Page page({24, false});
  page.row("loads", "one two three /a/very/long/path/to/a/file");
  EXPECT_EQ(page.text(), "  loads    one two three\n           /a/very/long/path/to/a/file\n");
}

std::string scrambled(std::string bytes, size_t span, std::mt19937& chance) {
  for (int count = 0; count < 8; ++count) {
    bytes[chance() % std::min(span, bytes.size())] = static_cast<char>(chance());
  }
  return bytes;
}

TEST(Elf, AScrambledLibraryIsReadWithinItsBoundsOrRefused) {
  const std::string whole = system::read_file(GPUWHY_SAMPLE_LIBRARY).value();
  std::mt19937 chance(2);
  int refused = 0;
  for (int round = 0; round < 20000; ++round) {
    const std::string bytes = scrambled(whole, round % 2 == 0 ? 2048 : whole.size(), chance);
    const auto elf = parse_elf(FileView(bytes));
    refused += static_cast<int>(!elf);
    for (const SymbolReference& symbol :
         elf ? undefined_symbols(elf->tables) : std::vector<SymbolReference>()) {
      ASSERT_TRUE(contains(bytes, symbol.name));
      static_cast<void>(defines(elf->tables, symbol));
    }
    static_cast<void>(find_section(FileView(bytes), ".text"));
  }
  EXPECT_GT(refused, 1000);
}

TEST(Elf, ALibraryCutInsideItsSegmentsIsRefused) {
  const std::string whole = system::read_file(GPUWHY_SAMPLE_LIBRARY).value();
  ASSERT_TRUE(parse_elf(FileView(whole)));
  for (size_t size = 0; size < 4096; ++size) {
    ASSERT_FALSE(parse_elf(FileView(std::string_view(whole).substr(0, size)))) << size;
  }
}

TEST(LdCache, AScrambledCacheGivesOnlyItsOwnText) {
  const std::string whole = system::read_file("/etc/ld.so.cache").value();
  const int machine =
      parse_elf(FileView(system::read_file(GPUWHY_SAMPLE_LIBRARY).value()))->summary.machine;
  ASSERT_TRUE(system::is_file(read_ld_cache(whole, "libc.so", machine, {})["libc.so.6"]));
  std::mt19937 chance(3);
  for (int round = 0; round < 500; ++round) {
    const std::string bytes =
        scrambled(whole, 4096, chance).substr(0, whole.size() - chance() % 1000);
    for (const auto& [name, path] : read_ld_cache(bytes, "libc.so", machine, {})) {
      ASSERT_TRUE(contains(bytes, path));
    }
  }
}

}  // namespace
}  // namespace gpuwhy
