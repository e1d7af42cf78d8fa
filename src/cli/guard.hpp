// The lock on an environment that `fix` changes, and the taking back of earlier changes.
#pragma once

#include "apply/journal.hpp"
#include "cli/options.hpp"
#include "report/report.hpp"

namespace gpuwhy::cli {

// A change that was cut short may have left no Python to ask, so its path must do.
std::string likely_prefix(const Options& options, const Variables& variables);

// For a command that must change nothing: a repair that is half made, or a journal that is damaged.
std::optional<Unknown> unfinished_repair(const std::string& prefix);

// Where files were moved aside, and which were not restored.
void say_what_is_left(const apply::Undone& undone);

bool user_agrees(const std::string& question, const Options& options);

// Holds the environment from before it is examined until the end.
class Guard {
 public:
  // Takes back a change that was cut short, unless the user declines.
  Result<void> hold_for_change(const std::string& prefix, const Options& options);
  Result<void> undo(const std::string& prefix);
  void release() { journal_.reset(); }

  apply::Journal& journal() { return *journal_; }
  [[nodiscard]] bool holds() const { return journal_.has_value(); }
  [[nodiscard]] const apply::Undone& undone() const { return undone_; }
  // The summary of the change that the user would not have taken back, or "".
  [[nodiscard]] const std::string& declined() const { return declined_; }

 private:
  Result<void> hold(const std::string& prefix);
  void note(const apply::Undone& undone, bool was_cut_short);

  std::optional<apply::Journal> journal_;
  apply::Undone undone_;
  std::string declined_;
};

// Where another gpuwhy held the environment, what was seen before the wait no longer counts.
Result<inventory::Inventory> open_guarded(Guard& guard, const Options& options,
                                          const Variables& variables);

void add_unknown(Diagnosis& diagnosis, const Unknown& unknown);

// The environment as it is now, with what was done to it. It may have no Python left.
Reply json_after(const report::Change& change, const Options& options, const Variables& variables);
// The same under --json, and otherwise the status alone.
Reply reply_after(const report::Change& change, int status, const Options& options,
                  const Variables& variables);

}  // namespace gpuwhy::cli
