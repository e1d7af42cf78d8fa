// A replay chooses a change, and the real imports have the last word on it. They are run before the
// change too, since only one that worked then is the change's to break.
#pragma once

#include <functional>

#include "model/import_result.hpp"
#include "repair/repair.hpp"

namespace gpuwhy::cli {

class Aftercheck {
 public:
  // `keep_going` is asked before each import.
  Aftercheck(const repair::Repair& repair, repair::InstalledSimulator& before,
             const Variables& variables, std::function<bool()> keep_going);

  void note_what_works(const World& before);
  // Fails, with the error, where the change has done harm or has not cured what it was for.
  Result<void> judge(Explorer& after) const;

 private:
  [[nodiscard]] std::vector<ImportResult> run(const World& world) const;
  [[nodiscard]] Result<void> judge_arriving(Explorer& after) const;
  void add_cured(const repair::Repair& repair, repair::InstalledSimulator& before);
  void add_affected(const repair::Repair& repair, Explorer& before);

  Variables variables_;
  std::function<bool()> keep_going_;
  std::vector<std::vector<RealImport>> processes_;
  std::vector<std::string> to_be_cured_;  // Modules.
  std::vector<RealImport> arriving_;
  std::vector<std::string> unmet_;
  std::vector<ImportResult> earlier_;
};

}  // namespace gpuwhy::cli
