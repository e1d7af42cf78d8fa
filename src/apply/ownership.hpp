// Tells the installer's changes from the user's.
//
// An environment is not the installer's alone. After `python -m venv .` it is the project itself,
// and the user works there while the installer runs, or for days after a kill. So a difference
// counts only on evidence: a RECORD or a conda-meta file that has itself changed names the path, or
// it is bytecode, or an installer's bookkeeping, or gpuwhy's hook. All else is left as it is.
//
// An installer that was cut short has written files that no record names yet. Their place and
// their time make them suspect but prove nothing, so they are marked `in_doubt`, and are never
// deleted. docs/repair.md has the table of cases.
#pragma once

#include "apply/journal_record.hpp"

namespace gpuwhy::apply {

struct Leftovers {
  // The installer changed them, and the journal has no old version: they were modified in place,
  // or lie behind a link that it did not follow.
  std::vector<std::string> lost;
  // New in site-packages while an unfinished installer ran, and left there.
  std::vector<std::string> unclaimed;
};

// Leaves in `record` only what a rollback may act on. `last_heartbeat` is absent where the
// installer has just finished. Throws filesystem_error.
Leftovers narrow_to_installer(const std::string& prefix, const std::string& directory,
                              JournalRecord& record, std::optional<int64_t> last_heartbeat);

}  // namespace gpuwhy::apply
