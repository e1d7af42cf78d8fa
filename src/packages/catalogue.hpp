// The releases of the GPU packages, from data/catalogue. Each part is parsed when it is first used.
#pragma once

#include <bitset>

#include "formats/packaging/requirement.hpp"
#include "model/world.hpp"

namespace gpuwhy::catalogue {

struct File {
  std::optional<ElfSummary> elf;
  GpuCode code;
  std::optional<Version> version;  // Of an NVIDIA library that another package bundles.
  Table<std::vector<std::string>> literals;
  std::vector<std::string> mentions;
  std::string link{};  // A symbolic link's target, relative to the prefix.
};
using Layout = Table<File>;  // By path under site-packages, or for conda under the prefix.

inline constexpr std::string_view kSitePackages = "lib/python3/site-packages";

// One of conda's builds, or a release's wheels for those CPUs on which they hold the same files.
struct Build {
  std::string name;
  PackageVersion version;
  std::string date;
  Specifiers python;
  std::vector<std::string> flags;  // Its CPUs, "yanked" and "sdist".
  std::string index;               // Empty for PyPI.
  std::vector<std::string> tags;   // "py3", "cp312", "cp313t", or "cp39+" for that and later.
  std::string layout;              // Its key in layouts.tsv. Empty where no files are recorded.
  std::vector<std::string> requirements;
  std::string build{};                     // conda's build string.
  std::vector<std::string> constraints{};  // conda's `constrains`: bounds that install nothing.

  [[nodiscard]] std::string label() const { return name + " " + version.text; }
  // The option of pip that makes it available. Empty for PyPI.
  [[nodiscard]] std::string index_option() const;
  // Fills in {version} and {number}, which let several releases share a layout.
  [[nodiscard]] std::string filled_in(const std::string& text) const;
};

using Builds = std::vector<const Build*>;
// Some of one package's builds, by index. scripts/catalogue/conda.py keeps to this size.
using Candidates = std::bitset<512>;

// The value for `key`, which `make` gives the first time.
template <typename Map, typename Make>
auto& cached(Map& known, const typename Map::key_type& key, Make make) {
  const auto found = known.find(key);
  return (found != known.end() ? found : known.emplace(key, make()).first)->second;
}

// Null where there is none.
const Build* build_named(const Builds& builds, std::string_view name);

// Newest first. Empty for a package that is not in the catalogue.
const std::vector<Build>& releases_of(const std::string& name);
// conda-forge's for linux-64, in its solver's order of preference.
const std::vector<Build>& conda_builds_of(const std::string& name);
const Layout& layout_of(const Build& release);
// Parses one of a release's requirements, once.
const Requirement& parsed(const std::string& requirement);
// The day on which the catalogue was made.
std::string date();

}  // namespace gpuwhy::catalogue
