// Default directories, $LIB and the subdirectories for this CPU differ between distributions and
// between releases of glibc. Every glibc prints them, though, while it searches for a library that
// is not there. In its listing mode it runs no code of any library.
#include <fmt/format.h>

#include "inventory/deadline.hpp"
#include "inventory/describe.hpp"
#include "system/child.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

constexpr std::string_view kStackTunable = "glibc.rtld.execstack";
constexpr std::string_view kPlain = "/nonexistent/gpuwhy-plain/";
constexpr std::string_view kLib = "/nonexistent/gpuwhy-lib/";
constexpr std::string_view kPlatform = "/nonexistent/gpuwhy-platform/";

std::vector<std::string> directories_of(const std::string& trace, std::string_view stage) {
  for (const std::string& line : lines(trace)) {
    if (line.ends_with(stage)) {
      return words(before(after(line, "search path="), "\t"), ":");
    }
  }
  return {};
}

}  // namespace

void parse_ld_debug(const std::string& trace, LoaderSetup& setup) {
  // A loader from Nix or Gentoo Prefix has a cache of its own.
  if (const std::string_view cache = before(after(trace, "search cache="), "\n");
      cache != kUsualCache) {
    setup.cache = cache;
  }
  // Each directory comes after its own subdirectories, so the last match is the bare one.
  for (const std::string& directory : directories_of(trace, "(LD_LIBRARY_PATH)")) {
    if (directory.starts_with(kPlain)) {
      add_once(setup.subdirectories, directory.substr(kPlain.size()));
    } else if (directory.starts_with(kLib)) {
      setup.lib_token = directory.substr(kLib.size());
    } else if (directory.starts_with(kPlatform)) {
      setup.platform_token = directory.substr(kPlatform.size());
    }
  }
  for (const std::string& directory : directories_of(trace, "(system search path)")) {
    if (std::ranges::none_of(setup.subdirectories, [&](const std::string& subdirectory) {
          return directory.ends_with("/" + subdirectory);
        })) {
      setup.default_directories.push_back(directory);
    }
  }
}

Result<LoaderSetup> describe_loader(const std::string& executable, const Variables& variables) {
  const auto file = system::MappedFile::open(executable);
  const auto elf =
      file.and_then([](const system::MappedFile& each) { return parse_elf(each.view()); });
  if (!elf) {
    return failure("cannot read the interpreter " + executable + ": " + elf.error());
  }
  const std::string& loader = elf->summary.interpreter;
  if (loader.empty() || contains(loader, "musl")) {
    return failure(executable + " does not run on a 64-bit glibc, which NVIDIA's libraries need");
  }
  const Variables debugging{
      {"LD_DEBUG", "libs"},
      {"LD_PRELOAD", "gpuwhy-absent.so"},
      {"LD_LIBRARY_PATH", fmt::format("{}:{}$LIB:{}$PLATFORM", kPlain, kLib, kPlatform)}};
  const auto result =
      system::Child({{loader, "--list", executable}, debugging, deadline(variables)}).wait();
  LoaderSetup setup;
  setup.machine = elf->summary.machine;
  parse_ld_debug(result.errors, setup);
  if (setup.default_directories.empty()) {
    return failure("the loader " + loader + " did not list its search directories: it " +
                   result.describe_end());
  }
  if (system::find_in_file(loader, kStackTunable)) {
    const std::string tunables = run_with_deadline({loader, "--list-tunables"}, {}).output;
    setup.execstack_modes =
        Version::parse(after(after(tunables, kStackTunable), "max: ")).value_or(Version{1}).part(0);
  }
  const std::string preloads =
      parent_of(setup.cache.empty() ? kUsualCache : setup.cache) + "/ld.so.preload";
  for (const std::string& line : lines(system::read_file(preloads).value_or(""))) {
    std::ranges::copy(words(before(line, "#"), " \t:"), std::back_inserter(setup.preloads));
  }
  return setup;
}

}  // namespace gpuwhy::inventory
