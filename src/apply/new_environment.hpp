// The directory that `setup` fills. Until it is finished its Python refuses to start, and it is
// removed with this object or, after a kill, by the next run.
#pragma once

#include "formats/packaging/manifest.hpp"
#include "system/descriptor.hpp"

namespace gpuwhy::apply {

// gpuwhy's own children have this set, and so may use the unfinished environment.
inline constexpr const char* kMakingVariable = "GPUWHY_IS_MAKING";

class NewEnvironment {
 public:
  // Empty where the path is free: absent, an empty directory, or what a killed run has left.
  static std::string obstacle_at(const std::string& path);
  static bool is_unfinished(const std::string& path);
  static Result<NewEnvironment> begin(const std::string& path, const std::string& python_version);
  NewEnvironment(NewEnvironment&&) = default;
  ~NewEnvironment();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string python() const { return path_ + "/bin/python"; }
  [[nodiscard]] const std::string& site() const { return site_; }
  // For a Python and for packages that no wheel holds.
  [[nodiscard]] std::string conda_prefix() const { return path_ + "/conda-forge"; }

  // Call it before the interpreter is there.
  Result<void> refuse_to_start() const;
  Result<void> add_to_search_path(const std::string& name, const std::string& directory) const;
  Result<void> link_as_package(const std::string& name, const std::string& directory) const;
  // As an editable install does, but with nothing written into the project, and none of it run.
  Result<void> link_project(const LocalProject& project, const std::string& directory,
                            const std::string& modules) const;
  // A build writes into its sources, so it gets a copy. Gives the copy's path.
  Result<std::string> copy_sources(const std::string& directory) const;
  // For a script that imports its package from the checkout, which lacks the built extensions.
  Result<void> offer_extensions(const std::vector<std::string>& files) const;
  // Those of the conda prefix.
  void link_programs(const std::vector<std::string>& packages) const;

  void allow_to_start() const;
  void finish();

 private:
  NewEnvironment(std::string path, std::string site, system::Descriptor mark, bool was_there)
      : path_(std::move(path)),
        site_(std::move(site)),
        mark_(std::move(mark)),
        was_there_(was_there) {}

  std::string path_;
  std::string site_;
  system::Descriptor mark_;  // Locked.
  bool was_there_;
};

}  // namespace gpuwhy::apply
