#include "inventory/versions.hpp"

#include "formats/packaging/metadata.hpp"
#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "model/tables.hpp"
#include "system/files.hpp"

namespace gpuwhy::inventory {
namespace {

constexpr size_t kShownParts = 3;

// An installer's file has the whole version after ".so.", where a SONAME has one or two parts.
std::optional<Version> version_in_name(const std::string& path, const tables::Family& family) {
  const auto version = Version::parse(after(base_name(path), ".so."));
  const bool is_driver = family.belongs_to_driver() && version && version->part(0) > 100;
  // These two are numbered differently from their releases: libcupti.so.2025.2.1,
  // libnvToolsExt.so.1.0.0.
  const bool numbered_apart = family.key == "cupti" || family.key == "nvtx";
  return is_driver || (version && version->size() >= kShownParts && !numbered_apart) ? version
                                                                                     : std::nullopt;
}

std::optional<Version> version_of_owner(const Release& release, const tables::Family& family) {
  std::optional<Version> version;
  for (const Owner& owner : release.owners) {
    if (owner.intact && family.is_own_package(owner.name)) {
      const auto next = Version::parse(owner.version);
      if (version && next && version->first(kShownParts) != next->first(kShownParts)) {
        return std::nullopt;  // The file has the same size in both releases.
      }
      version = next;
    }
  }
  return version;
}

std::optional<Version> version_in_cudnn_header(const std::string& path) {
  const std::string header =
      system::read_file(parent_of(parent_of(path)) + "/include/cudnn_version.h").value_or("");
  const auto major = header_constant(header, "CUDNN_MAJOR");
  const auto minor = header_constant(header, "CUDNN_MINOR");
  const auto patch = header_constant(header, "CUDNN_PATCHLEVEL");
  if (!major || !minor || !patch || !path.ends_with(".so." + std::to_string(*major))) {
    return std::nullopt;
  }
  return Version{*major, *minor, *patch};
}

std::optional<Version> toolkit_version(const std::string& directory) {
  const std::string header =
      system::read_start(directory + "/include/cuda.h", 32 << 10).value_or("");
  const auto number = header_constant(header, "CUDA_VERSION");
  return number ? from_cuda_number(*number) : Version::parse(after(base_name(directory), "cuda-"));
}

}  // namespace

Release release_from_files(const std::string& real_path, std::vector<Owner> owners) {
  Release release;
  release.owners = std::move(owners);
  const tables::Family* family = tables::family_of(real_path);
  if (family == nullptr) {
    return release;
  }
  const auto take = [&](const std::optional<Version>& version, const char* origin) {
    if (version && !release.version) {
      release.version = version->first(kShownParts);
      release.origin = origin;
    }
  };
  take(version_in_name(real_path, *family), "file name");
  take(version_of_owner(release, *family), "package");
  // If the file differs from its package's record, the package's header says nothing about it.
  if (!release.version && family->key == "cudnn" && release.owners.empty()) {
    take(version_in_cudnn_header(real_path), "header");
  }
  return release;
}

Release ask_release(const std::string& real_path, const Variables& variables) {
  Release release;
  const tables::Family* family = tables::family_of(real_path);
  if (family == nullptr || family->ask.empty()) {
    return release;
  }
  // Its own directory comes first, or cuDNN would report the version of another release's parts.
  Variables own = without_loader_hooks(variables);
  const std::string inherited = value_of(own, "LD_LIBRARY_PATH");
  own["LD_LIBRARY_PATH"] = parent_of(real_path) + (inherited.empty() ? "" : ":" + inherited);
  const system::HelperAnswer answer(
      system::start_helper({.arguments = {family->ask[0], real_path, family->ask[1]},
                            .variables = own,
                            .deadline = deadline(variables),
                            .awaited = real_path + " to tell its version"})
          ->wait());
  release.child_error = answer.child_error;
  release.version = Version::parse(answer.text("version"));
  if (const auto number = parse_integer(answer.text("number")); number > 0) {
    const int value = static_cast<int>(*number);
    release.version = family->key == "cudnn" ? from_cudnn_number(value) : from_cuda_number(value);
  }
  release.origin = release.version ? "asked" : "";
  return release;
}

Tool ask_tool(const std::string& path, const Variables& variables) {
  Tool tool;
  tool.executable = system::is_program(path);
  if (!tool.executable) {
    tool.child_error = "is not executable";
    return tool;
  }
  const auto result = run_with_deadline({path, "--version"}, without_loader_hooks(variables));
  if (!result.succeeded()) {
    tool.child_error = result.describe_end();
    return tool;
  }
  // "Cuda compilation tools, release 12.4, V12.4.131"
  tool.version = Version::parse(after(result.output, ", V"));
  // "gcc (Debian 12.2.0-14) 12.2.0"
  tool.version =
      tool.version ? tool.version : Version::parse(after(before(result.output, "\n"), ") "));
  tool.child_error = tool.version ? "" : "does not tell its version";
  return tool;
}

Tool read_tool(const std::string& path) {
  constexpr size_t kBanner = 64;
  if (!system::is_program(path)) {
    return {false, {}, "is not executable"};
  }
  const auto at = system::find_in_file(path, "Cuda compilation tools, release ");
  const std::string banner = at ? system::RandomAccessFile(path).read(*at, kBanner) : "";
  return {true, Version::parse(after(banner, ", V")), "", true};
}

std::vector<Toolkit> find_toolkits(const Variables& variables) {
  std::vector<std::string> directories{
      value_of(variables, "CUDA_HOME"), value_of(variables, "CUDA_PATH"),
      value_of(variables, "CUDA_ROOT"), parent_of(parent_of(find_on_path("nvcc", variables)))};
  for (const std::string parent : {"/usr/local", "/opt"}) {
    for (const std::string& name : system::list_directory(parent, "cuda")) {
      directories.push_back(join_path(parent, name));
    }
  }
  std::vector<std::string> real_directories;
  for (const std::string& directory : directories) {
    if (directory.starts_with('/')) {
      add_once(real_directories, system::real_path(directory));
    }
  }
  std::vector<Toolkit> toolkits;
  for (const std::string& directory : real_directories) {
    if (!system::list_directory(directory).empty()) {
      toolkits.push_back({directory, toolkit_version(directory)});
    }
  }
  return toolkits;
}

}  // namespace gpuwhy::inventory
