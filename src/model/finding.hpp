#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/outcome.hpp"

namespace gpuwhy {

enum class Severity { error, warning, note };
enum class Verdict { ok, warning, broken, unknown };

struct Finding {
  Code code{};
  Severity severity = Severity::error;
  Confidence confidence = Confidence::certain;
  std::string message{};
  std::string only_if{};  // As in the Outcome that it is from.
  std::string subject{};
  std::string framework{};
  std::string found{};
  std::string needed{};
  std::optional<Location> location{};
  std::vector<Evidence> evidence{};
  std::string symptom{};
  std::vector<Fix> fixes{};
  int step = 0;  // When the program meets it.
  // Another machine may have what this one lacks, so on a login node it proves nothing.
  bool depends_on_machine = false;
  // It is the cause of whatever else is wrong with its framework's packages.
  bool explains_framework = false;
  // For a less likely cause of the same fault, the code of the likeliest.
  std::optional<Code> instead_of{};
  // Further libraries that fail for the same reason.
  std::vector<std::string> other_subjects{};
};

struct Diagnosis {
  Verdict verdict = Verdict::ok;
  std::vector<Finding> findings;
  std::vector<Unknown> unknowns;
};

// These give the names used in the JSON report.
std::string_view name_of(Severity severity);
std::string_view name_of(Confidence confidence);
std::string_view name_of(Verdict verdict);

}  // namespace gpuwhy
