// Chooses the one package to move or add, for a use that has failed.
//
// Nearly every such failure is between two packages: one that lacks a name, and one that uses it.
// They worked together on some day. So the newer goes back to the day of the older, or the older
// comes up to the day of the newer, whichever the author's pins and the GPU allow.
#pragma once

#include "model/import_result.hpp"
#include "recipe/recipe.hpp"
#include "recipe/solver.hpp"

namespace gpuwhy::recipe {

// The distribution that has this module. Empty where none or several have.
using OwnerOf = std::function<std::string(const std::string& module)>;

// The file and line of an installed package where it was raised, or "".
std::string last_place_in_packages(const ImportResult& result);

// The top-level module that is not installed at all, or "".
std::string absent_module(const ImportResult& result);
// Whether it failed for want of the GPU itself.
bool needs_real_gpu(const ImportResult& result);

// The framework, or its companion, from which the project's own code takes a name that it lacks.
// Empty for any other failure.
std::string framework_lacking_name(const ImportResult& result, const OwnerOf& owner_of);

class Mender {
 public:
  Mender(const Recipe& recipe, Solver& solver) : recipe_(recipe), solver_(solver) {}

  // Returns the package that it has changed, or "" where it knows nothing more to try. It leaves
  // the failure alone if one of `changed` has a part in it.
  std::string mend(const ImportResult& result, const OwnerOf& owner_of,
                   const std::vector<std::string>& changed, Draft& draft);
  // A failure that the entry script may never meet is worth less time, and none of the author's
  // bounds.
  void set_vital(bool is_vital) { is_vital_ = is_vital; }

  // Its release of the project's time, in the place of an address that is out of reach.
  bool add_published(Draft& draft, const std::string& name, const std::string& reason);
  // Takes the frameworks of another draft, with all that follows them, because of this failure.
  bool take_frameworks(Draft& draft, const Draft& other, const ImportResult& result);

 private:
  bool hold(Draft& draft, const std::string& requirement);
  bool add(Draft& draft, const std::string& module);
  bool add_of_its_time(Draft& draft, const Requirement& requirement);
  bool take_headless(Draft& draft);
  bool go_back(Draft& draft, const std::string& name, const std::string& date);
  bool go_forward(Draft& draft, const std::string& name, const std::string& date);
  bool move_alone(Draft& draft, const std::string& name, bool may_leave_pin);
  std::string align(Draft& draft, const std::string& lacking, const std::string& user);
  bool go_between(Draft& draft, const std::string& name, const std::string& error);
  std::string move_one_of(Draft& draft, const std::vector<std::string>& packages,
                          const ImportResult& result, bool lacks_name);
  [[nodiscard]] bool is_pinned(const std::string& name) const;

  const Recipe& recipe_;
  Solver& solver_;
  std::string reason_;
  std::vector<std::string> tried_;
  std::vector<std::string> added_;
  struct Failed {
    std::string version;
    std::string error;  // Without its numbers.
  };
  Table<std::map<std::string, Failed>> failed_;  // Each package's releases, by their days.
  bool is_vital_ = true;
};

}  // namespace gpuwhy::recipe
