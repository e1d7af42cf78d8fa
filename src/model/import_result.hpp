// How a RealImport went when it was run.
#pragma once

#include "model/outcome.hpp"

namespace gpuwhy {

struct ImportResult {
  // `crashed` is any end of the process. `skipped` says nothing on whether it would work.
  enum class End { worked, raised, crashed, hung, skipped };
  RealImport import;
  End end = End::skipped;
  int signal = 0;
  std::string error{};    // One line: the exception, or a sentence such as "it crashed (Aborted)".
  std::string printed{};  // Both streams, and then the traceback.
  // The user's own modules that it asked for and did not get. That may be why it failed.
  std::vector<std::string> refused{};
  std::vector<std::string> loaded{};  // The top-level names in sys.modules afterwards.

  [[nodiscard]] bool worked() const { return end == End::worked; }
  [[nodiscard]] bool failed() const { return end == End::raised || end == End::crashed; }
};

// "import a.b" or "from a import b, c".
std::string statement_of(const RealImport& import);
// For an error message: the last lines of the traceback, or how else it ended.
std::string failure_text(const ImportResult& result);

}  // namespace gpuwhy
