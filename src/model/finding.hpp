#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/outcome.hpp"

namespace gpuwhy {

enum class Severity { error, warning, note };
enum class Verdict { ok, warning, broken, unknown };

// The label of a line that is quoted from a log.
inline constexpr std::string_view kQuoted = "log";

struct Evidence {
  std::string label;  // One word; empty where the line carries on the one before.
  std::string text;
  std::string path{};
  int line = 0;
  int cell = 0;
};

struct Fix {
  using Kind = FixKind;
  Kind kind = Kind::packages;
  std::string summary;
  Confidence confidence = Confidence::likely;
  VariableChanges variables{};
  std::vector<std::vector<std::string>> commands{};
  std::string diff{};     // Of the user's own files.
  std::string message{};  // To send to an administrator.
  PackageWishes packages{};
  // Of the `variables` that are lists, the entries that come before what they held.
  Variables put_first{};
  bool takes_gpu_away = false;
  bool needs_newer_python = false;
  bool replayed = false;  // With it made, the replay no longer meets the fault.
  // The summary without its other choices and further steps, where it has any. A repair that makes
  // the choice, or adds the step, starts from this.
  std::string brief{};

  [[nodiscard]] const std::string& in_brief() const { return brief.empty() ? summary : brief; }
};

struct Finding {
  Code code{};
  Severity severity = Severity::error;
  Confidence confidence = Confidence::certain;
  std::string message{};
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
