// Carries out a ToolchainPlan: fetches what the machine lacks, and joins it all into one CUDA_HOME.
#pragma once

#include "apply/logged_runner.hpp"
#include "model/outcome.hpp"

namespace gpuwhy::apply {

// One part of the cache, and the command that fills it.
struct Download {
  std::string what;
  std::string directory;
  int megabytes = 0;    // On disk, roughly.
  CommandLine command;  // Empty where this machine has no installer for it.
};

class ToolkitMaker {
 public:
  // `installer` is as from wheel_installer. `outcomes` tell which driver and C++ runtime are in
  // use.
  ToolkitMaker(const World& world, const std::vector<Outcome>& outcomes, const Build& build,
               const CommandLine& installer, const Variables& variables);

  // Those that are not in the cache yet.
  [[nodiscard]] std::vector<Download> downloads() const;
  // Why one of them cannot be made. Empty where all can.
  [[nodiscard]] std::string obstacle() const;
  // For a build, once `make` has succeeded.
  [[nodiscard]] Variables variables() const;
  // The environment's directories of NVIDIA's libraries. A build is linked against these.
  [[nodiscard]] const std::vector<std::string>& library_directories() const { return libraries_; }

  Result<void> make(LoggedRunner& runner) const;

 private:
  void find_in_environment();
  [[nodiscard]] CommandLine by_conda(const std::string& directory,
                                     const std::vector<std::string>& specs) const;
  void fill_home(const std::string& draft) const;
  void link_libraries(const std::string& directory) const;

  const World& world_;
  Build build_;
  Variables launch_;
  std::string conda_;
  std::vector<Download> parts_;
  std::string toolkit_;
  std::string cxx_;
  std::vector<std::string> includes_;
  std::vector<std::string> libraries_;
  std::string driver_;
  std::string cxx_runtime_;
};

}  // namespace gpuwhy::apply
