// Versions, specifiers, requirements, markers, conda's specs, the records of installed packages,
// and command lines.
#include "../target.hpp"
#include "formats/packaging/conda_spec.hpp"
#include "formats/packaging/dry_run.hpp"
#include "formats/packaging/installed_files.hpp"
#include "formats/packaging/metadata.hpp"
#include "formats/packaging/requirement.hpp"
#include "formats/shell/command_line.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

void read_versions(std::string_view text, std::string_view other_text) {
  if (const std::optional<Version> version = Version::parse(text)) {
    const VersionRange range = VersionRange::compatible_with(*version);
    std::ignore = range.specifier() + range.in_words();
    std::ignore = range.admits(version->first(2));
  }
  const std::optional<PackageVersion> version = PackageVersion::parse(other_text);
  const std::optional<Specifiers> specifiers = parse_specifiers(text);
  const std::optional<CondaSpec> spec = CondaSpec::parse(text);
  CondaSpec::name_in(text);
  if (!version) {
    return;
  }
  if (const std::optional<PackageVersion> other = PackageVersion::parse(text)) {
    require((*version < *other) == (*other > *version), "versions have one order");
  }
  if (specifiers) {
    admits(*specifiers, *version);
  }
  if (spec) {
    std::ignore = spec->admits(*version, "cuda120_py311h1234567_0");
  }
}

void read_requirement(std::string_view text) {
  static const Variables kEnvironment{
      {"python_version", "3.11"}, {"sys_platform", "linux"}, {"extra", "cuda"}};
  if (const Result<Requirement> requirement = Requirement::parse(text)) {
    std::ignore = requirement->text();
    std::ignore = requirement->is_exact();
    marker_holds(requirement->marker, kEnvironment);
  }
  marker_holds(text, kEnvironment);
  cuda_major_in(normal_package_name(requirement_name(text)));
  lowest_admitted(text);
}

void read_records(std::string_view text) {
  wheel_requirements(text);
  conda_requirements(text);
  const bool is_in_wheel = find_in_wheel_record(text, "lib/libcudnn.so.8").has_value();
  const bool is_in_conda = find_in_conda_record(text, "lib/libcudnn.so.8").has_value();
  require(contains(library_names_in(text), "libcudnn.so.8") || !(is_in_wheel || is_in_conda),
          "a recorded library is among the names");
  for (const auto& files : {files_in_wheel_record(text), files_in_conda_record(text)}) {
    require(std::ranges::none_of(files, [](const auto& file) { return file.path.empty(); }),
            "an installed file has a name");
  }
  config_value(text, "home");
  header_constant(text, "CUDNN_MAJOR");
}

void read_command(CommandLine command) {
  parse_python_call(command);
  strip_wrappers(command);
  if (command.empty()) {
    return;
  }
  parse_managed_call(command);
  names_python(command[0]);
  call_behind_launcher(command[0], {command.begin() + 1, command.end()});
}

}  // namespace

// The second line, if any, is the version that the first is tried on.
void fuzz(std::string_view input) {
  const std::string_view first = before(input, "\n");
  read_versions(first, after(input, "\n"));
  read_requirement(first);
  read_records(input);
  moves_by_uv(input);
  static_cast<void>(moves_by_pip(input));
  static_cast<void>(moves_by_conda(input));
  read_command(split(first, " "));
  require(unescaped(escaped(input)) == input, "escaping can be undone");
  unescaped(input);
  parse_integer(first);
  is_inside(normal_path(join_path(parent_of(first), base_name(input))), first);
}

}  // namespace gpuwhy
