// Parts of an environment are often moved to a larger disk, and linked from where they were. The
// journal follows such a link, and no other: `data -> /datasets` is none of its business.
#pragma once

#include "apply/journal_record.hpp"

namespace gpuwhy::apply {

// Fills `before` and `links`. Fails where an installer could write behind a link, and the journal
// could not keep the files there. Throws filesystem_error.
Result<void> scan_through_links(const std::string& prefix, JournalRecord& record);

// Fails where one leads elsewhere now.
Result<void> verify_links(const std::string& prefix, const Links& links);

}  // namespace gpuwhy::apply
