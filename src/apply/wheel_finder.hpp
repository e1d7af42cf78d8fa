// Gets a wheel that fits: from the user's index, from the package's makers, or by a build.
#pragma once

#include "apply/logged_runner.hpp"
#include "formats/packaging/requirement.hpp"
#include "packages/builds.hpp"

namespace gpuwhy::apply {

// One argument of `install`.
struct Wanted {
  enum class Kind { from_index, wheel, source } kind = Kind::from_index;
  std::string text;           // As the installer is to be given it.
  Requirement requirement{};  // Without a name for a path or a bare address.
  std::optional<builds::SourcePackage> known{};
  std::optional<bool> has_cuda{};  // Absent until its source has been fetched.
  std::vector<std::string> build_requires{};
  bool is_installed = false;
};

struct Wheel {
  std::string name;
  std::string version;
  std::string unpacked;            // A directory like site-packages.
  std::vector<std::string> files;  // Relative to it.
  CommandLine to_resolve;
  CommandLine to_install;
  std::string built{};  // Its file in the cache, if it was built here.
};

struct WheelSettings {
  CommandLine installer;
  CommandLine indexes;      // The user's flags.
  std::string constraints;  // A file.
  std::string scratch;
  std::string kept;  // Where built wheels stay.
  Variables variables;
  std::vector<std::string> installed;  // Names.
  // For the placeholders of [source]. Each is one set, and the likeliest comes first.
  std::vector<Variables> placeholders;
  std::string wheel_tags;  // Such as "cp312-cp312-linux_x86_64".
  std::function<std::string(const Wheel&)> misfit_of;
  // Gets the toolchain, and gives what a build adds to `variables`.
  std::function<Result<Variables>(const Wanted&)> prepare_build;
};

std::string with_placeholders(std::string text, const Variables& values);

class WheelFinder {
 public:
  WheelFinder(WheelSettings settings, LoggedRunner& runner)
      : settings_(std::move(settings)), runner_(runner) {}

  Result<Wheel> obtain(const Wanted& wanted);
  // The installer's command, with the user's indexes and the constraints.
  [[nodiscard]] CommandLine install(const CommandLine& arguments) const;
  [[nodiscard]] bool is_uv() const { return settings_.installer.front() == "uv"; }

 private:
  enum class Among { wheels, sources, both };

  std::string new_directory();
  Result<std::string> resolve(const Wanted& wanted, const std::string& text, Among among);
  Result<Wheel> unpack(const CommandLine& source);
  std::optional<Wheel> try_prebuilt(const CommandLine& source);
  std::optional<Wheel> try_makers(const Wanted& wanted, const std::string& version);
  Result<Wheel> earlier_wheel(const Wanted& wanted, std::string version);
  Result<Wheel> from_index(const Wanted& wanted);
  Result<void> add_tools(const std::vector<std::string>& requirements);
  Result<std::string> run_with_tools(const CommandLine& command, Variables variables);
  Result<Wheel> build(const Wanted& wanted, const std::string& text);

  WheelSettings settings_;
  LoggedRunner& runner_;
  int directories_ = 0;
  std::vector<std::string> tool_names_;
  std::vector<std::string> missed_modules_;  // Each is fetched once.
  std::vector<std::string> tool_directories_;
};

}  // namespace gpuwhy::apply
