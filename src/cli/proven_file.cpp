#include "cli/proven_file.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "inventory/toolchain.hpp"
#include "recipe/names.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

std::string stamp_of(const std::string& path) {
  const auto file = system::open_regular(path);
  return file ? fmt::format("{} {}", file->status.st_size, file->status.st_mtime) : "";
}

}  // namespace

ProvenFile::ProvenFile(const recipe::Recipe& recipe, const repair::Target& target,
                       const Options& options, const Variables& variables) {
  // Another gpuwhy may choose otherwise, and an import may fail with other libraries of the system.
  std::vector<std::string> circumstances{
      stamp_of("/proc/self/exe"), stamp_of("/etc/ld.so.cache"),
      fmt::format("{} {} {} {} {}", target.platform.python.text(), options.python_version,
                  options.request.python, options.as_of, options.trust_indexes),
      // Imports that need the GPU are tried differently where it is only named.
      options.request.gpu, options.from};
  const Driver& driver = *target.machine.machine.assumed;
  circumstances.push_back(driver.version.value_or(Version()).text());
  for (const Gpu& each : driver.gpus) {
    circumstances.push_back(each.capability.value_or(Version()).text());
  }
  for (const auto& [name, value] : variables) {
    if (recipe::mentions("decisive_variable", name)) {
      circumstances.push_back(fmt::format("{}={}", name, value));
    }
  }
  path_ = inventory::cache_directory(variables) + "/proven/" +
          recipe::name_of_proven(recipe, circumstances);
}

std::optional<recipe::Proven> ProvenFile::read(const recipe::Recipe& recipe) const {
  return recipe::read_proven(system::read_file(path_).value_or(""), recipe);
}

void ProvenFile::write(const recipe::Proven& proven) const {
  std::error_code ignored;
  std::filesystem::create_directories(parent_of(path_), ignored);
  static_cast<void>(system::write_atomically(path_, recipe::write_proven(proven)));
}

void ProvenFile::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace gpuwhy::cli
