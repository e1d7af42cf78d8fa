// Fills a new environment from a draft, and mends the draft until the project's imports work.
#pragma once

#include "apply/new_environment.hpp"
#include "apply/uv.hpp"
#include "cli/project.hpp"
#include "recipe/mending.hpp"

namespace gpuwhy::cli {

class Making {
 public:
  // `options` are for `check`, `fix` and `install` on the new environment.
  Making(const OpenProject& project, recipe::Draft& draft, recipe::Solver& solver, apply::Uv& uv,
         apply::NewEnvironment& environment, apply::LoggedRunner& runner, const Options& options,
         std::string scratch);

  // What would be proposed for the draft's Python, had the project this date and these packages
  // too.
  using ProposalAsOf = std::function<Result<recipe::Draft>(const std::string& day,
                                                           const std::vector<std::string>& more)>;

  // Gives how each of the project's uses went in the end.
  Result<std::vector<ImportResult>> run(const ProposalAsOf& proposal_as_of);
  // The same for a draft that is proven. `worked` tells the uses that need not be tried again.
  Result<std::vector<ImportResult>> repeat(const std::vector<bool>& worked);
  // Whether its pins alone make the same environment.
  [[nodiscard]] bool can_be_repeated() const;

 private:
  // Its first steps are in making_start.cpp.
  Result<void> create();
  std::string fetch_from_conda_forge(bool needs_python);
  Result<void> turn_to_conda_forge();
  void add_remote(const RemotePackage& remote);
  bool take_published(const Requirement& unbuilt);
  Result<void> link_projects();

  Result<void> install_draft();
  Result<void> try_uses();
  [[nodiscard]] recipe::OwnerOf owners() const;
  bool mend_some(const std::vector<const ImportResult*>& failures);
  void fit_new_frameworks(const Lock& had, const std::string& added, const ImportResult& result);
  Result<void> mend();
  Result<void> catch_up_with_code();
  Result<void> build_all();
  bool build(const std::string& name, const std::string& argument);
  Result<void> repair_the_rest();
  Result<void> take_stock();

  const OpenProject& project_;
  const recipe::Recipe& recipe_;
  recipe::Draft& draft_;
  recipe::Solver& solver_;
  recipe::Mender mender_;
  apply::Uv& uv_;
  apply::NewEnvironment& environment_;
  apply::LoggedRunner& runner_;
  const Options& options_;
  std::string scratch_;
  Variables variables_;
  ProposalAsOf proposal_as_of_;
  std::vector<std::string> bringing_frameworks_;
  Lock installed_;
  Table<std::string> owners_;
  std::vector<ImportResult> results_;
  std::optional<std::vector<bool>> proven_;
  bool has_repaired_ = false;
};

}  // namespace gpuwhy::cli
