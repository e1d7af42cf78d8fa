#pragma once

#include "model/explorer.hpp"
#include "model/outcome.hpp"
#include "util/result.hpp"

namespace gpuwhy::replay {

struct Scenario {
  bool runs_program = false;
  std::vector<std::string> imports{};  // After the program's.
  bool uncertain_imports_too = false;
  bool surveys = false;  // One of the checks of every installed framework.
  std::string opens{};   // A library to open by name at the end, as ctypes would.
};

// Fails where one of the scenario's imports does not exist.
Result<Outcome> replay(Explorer& explorer, const Scenario& scenario);

// What the driver that this Python would load answers. Absent where it finds none.
std::optional<Driver> find_driver(Explorer& explorer);

// Every start-up worth judging: that of the World's program and of `imports`, or, where those lead
// nowhere, that of each installed framework alone and of each pair.
Result<std::vector<Outcome>> predict(Explorer& explorer, const std::vector<std::string>& imports);

// For a World without a source, of which more was asked than it holds.
Unknown not_recorded(std::string what, const Explorer& explorer);

// As `predict`, and that of the packages that a log names, as far as they are installed.
Result<std::vector<Outcome>> predict_for_log(Explorer& explorer,
                                             const std::vector<std::string>& imports,
                                             const std::vector<std::string>& packages);

}  // namespace gpuwhy::replay
