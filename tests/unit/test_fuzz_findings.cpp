// What fuzzing found, where no command shows it.
#include <gtest/gtest.h>

#include "formats/packaging/manifest_edit.hpp"
#include "util/version.hpp"

namespace gpuwhy {
namespace {

Result<std::string> edited(const std::string& name, const std::string& text,
                           const Changes& changes) {
  ManifestReader reader([&](const std::string& /*path*/) { return text; });
  return reader.read_file(name)
      .and_then([&] { return edit_manifest(reader.manifest(), changes, 0); })
      .map([](const std::vector<EditedFile>& files) { return files.at(0).bytes; });
}

TEST(ManifestEdit, AddsBesideAnIndentedEntryThatGoes) {
  EXPECT_EQ(edited("e.yml", "dependencies:\n- pip:\n  - torch\n", {{{0, ""}}, {"jax"}, {}}),
            "dependencies:\n- pip:\n  - jax\n");
}

TEST(ManifestEdit, RefusesTwoChangesOfOneEntry) {
  const auto result = edited("e.yml", "a: &a [torch]\ndependencies: [pip: *a, pip: *a]\n",
                             {{{0, "torch==2"}, {1, "torch==2"}}, {}, {}});
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error(), "e.yml has two of the entries to change in one place");
}

TEST(Version, AHugeNumberStillHasANextMajor) {
  const Version huge = Version::parse("2147483647").value_or(Version());
  EXPECT_EQ(huge.text(), "2147483647");
  EXPECT_TRUE(VersionRange::compatible_with(huge).admits(huge));
}

}  // namespace
}  // namespace gpuwhy
