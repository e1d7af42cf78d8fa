#include <cerrno>

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "formats/logs/decoder.hpp"
#include "report/page.hpp"
#include "system/files.hpp"
#include "system/scoped_directory.hpp"
#include "system/spawn.hpp"
#include "util/unicode.hpp"

namespace gpuwhy {
namespace {

using namespace std::string_literals;

// What Python's str.encode gives for "\ufeffa\u00e9\U0001f600".
const std::string kUtf8 = "a\xC3\xA9\xF0\x9F\x98\x80";
const std::vector<std::string> kEncoded{"\xFF\xFE\x61\x00\xE9\x00\x3D\xD8\x00\xDE"s,
                                        "\xFE\xFF\x00\x61\x00\xE9\xD8\x3D\xDE\x00"s,
                                        "\xEF\xBB\xBF" + kUtf8};

TEST(Unicode, ConvertsBothWays) {
  for (const std::string& bytes : kEncoded) {
    EXPECT_EQ(to_utf8(bytes), kUtf8);
    EXPECT_EQ(from_utf8(kUtf8, byte_order_mark(bytes)), bytes);
  }
}

TEST(Unicode, AnUnpairedSurrogateCostsOnlyItself) {
  EXPECT_EQ(to_utf8("\xFF\xFE\x3D\xD8\n\x00\x00\xDE\x3D\xD8"s), "\uFFFD\n\uFFFD\uFFFD");
}

TEST(Unicode, ALogMayBeSplitInsideACharacter) {
  for (const std::string& bytes : kEncoded) {
    std::string text;
    LogDecoder decoder([&](std::string_view chunk) { text += chunk; });
    for (const char& byte : bytes) {
      decoder.feed({&byte, 1});
    }
    decoder.finish();
    EXPECT_EQ(text, kUtf8);
  }
}

TEST(Unicode, OverlongFormsAndSurrogatesAreNotPrinted) {
  EXPECT_EQ(report::printable(kUtf8 + "\xE0\x83\xA9\xED\xA0\x80\xF0\x9F"),
            kUtf8 + R"(\xe0\x83\xa9\xed\xa0\x80\xf0\x9f)");
}

TEST(Spawn, AScriptWithNoInterpreterLineRunsOnlyLikeAShell) {
  const system::TemporaryDirectory directory({});
  std::vector<std::string> arguments(20001, directory.path() + "/s");
  ASSERT_TRUE(system::write_file(arguments[0], "test $# = 20000\n"));
  chmod(arguments[0].c_str(), S_IRWXU);
  EXPECT_EQ(system::spawn(arguments, {}, {}).error, ENOEXEC);
  const system::Spawned child = system::spawn(arguments, {}, {.like_a_shell = true});
  ASSERT_EQ(child.error, 0);
  EXPECT_EQ(system::wait_for_exit(child.id, std::chrono::seconds(30)), 0);
}

}  // namespace
}  // namespace gpuwhy
