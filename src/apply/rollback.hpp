// Carries out the plan in a journal's record: `after` goes, and `before` comes back.
//
// It can be killed at any point and run again days later. So it deletes a file only while that is
// still as the plan saw it, and it overwrites nothing: what is in the way is moved aside.
// `directory` is that of the change. All of these throw filesystem_error.
#pragma once

#include "apply/journal_record.hpp"

namespace gpuwhy::apply {

// No package has been installed since a change was cut short.
Result<void> verify_nothing_installed(const std::string& prefix, const std::string& directory,
                                      const JournalRecord& record, int64_t last_heartbeat);
Result<void> verify_kept_files(const std::string& directory, const JournalRecord& record);
// The files are as a finished change left them. Updates their times, which a copy of the
// environment may not have kept.
Result<void> verify_unchanged(const std::string& prefix, JournalRecord& record);

std::string unused_aside_directory(const std::string& prefix);

void roll_back(const std::string& prefix, const std::string& directory,
               const JournalRecord& record);

}  // namespace gpuwhy::apply
