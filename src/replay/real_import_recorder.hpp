// Fills Outcome::real_imports while the walk runs the user's own code.
#pragma once

#include <set>

#include "replay/process.hpp"

namespace gpuwhy::replay {

class RealImportRecorder {
 public:
  explicit RealImportRecorder(Process& process) : process_(process) {}

  // Leaves out the standard library and the user's own modules.
  void note_import(RealImport import);
  // A change of os.environ or of sys.path, on which the imports after it may depend.
  void note_edit(const python::Statement& statement);

 private:
  [[nodiscard]] bool is_third_party(const std::string& name) const;

  Process& process_;
  std::vector<RealImport::Setting> settings_;
  std::set<std::pair<std::string, std::vector<std::string>>> noted_;
  bool path_is_known_ = true;
};

}  // namespace gpuwhy::replay
