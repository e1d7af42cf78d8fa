// The releases of the GPU packages, from data/catalogue. Each part is parsed when it is first used.
#pragma once

#include "formats/packaging/requirement.hpp"
#include "model/world.hpp"

namespace gpuwhy::catalogue {

struct File {
  std::optional<ElfSummary> elf;
  GpuCode code;
  std::optional<Version> version;  // Of one of NVIDIA's libraries inside another package.
  Table<std::vector<std::string>> literals;
  std::vector<std::string> mentions;
  std::string link{};  // Of a symbolic link: where it leads, under the prefix.
};
using Layout = Table<File>;  // By path under site-packages, or for conda under the prefix.

inline constexpr std::string_view kSitePackages = "lib/python3/site-packages";

// One release, on the CPUs where its wheels are alike, or one of conda's builds.
struct Build {
  std::string name;
  PackageVersion version;
  std::string date;
  Specifiers python;
  std::vector<std::string> flags;  // Its CPUs, "yanked" and "sdist".
  std::string index;               // Empty for PyPI.
  std::vector<std::string> tags;   // "py3", "cp312", or "cp39+" for that and later.
  std::string layout;
  std::vector<std::string> requirements;
  std::string build{};                     // Only conda's have these.
  std::vector<std::string> constraints{};  // They hold only for what is installed anyway.

  [[nodiscard]] std::string label() const { return name + " " + version.text; }
  // The option of pip that makes it available. Empty for PyPI.
  [[nodiscard]] std::string index_option() const;
  // A text of a layout that several releases share, as it is in this one.
  [[nodiscard]] std::string filled_in(const std::string& text) const;
};

// Newest first. Empty for a package that is not in the catalogue.
const std::vector<Build>& releases_of(const std::string& name);
// conda-forge's for linux-64, the solver's favourite first.
const std::vector<Build>& conda_builds_of(const std::string& name);
const Layout& layout_of(const Build& release);
const Requirement& parsed(const std::string& requirement);
// The day on which it was made.
std::string date();

}  // namespace gpuwhy::catalogue
