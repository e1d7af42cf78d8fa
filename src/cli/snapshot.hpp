// `snapshot`, and what the other commands need to work `--from` one.
#pragma once

#include "cli/options.hpp"
#include "model/serialiser.hpp"
#include "report/page.hpp"
#include "snapshot/redactor.hpp"

namespace gpuwhy::cli {

Result<Reply> snapshot(const Options& options, const Variables& variables);
// Writes it where the options say.
Result<Reply> deliver_snapshot(const std::string& text, const Options& options);

// For this user on this machine, and for the words given with --hide.
Redactor redactor_for(const Options& options, const Variables& variables);

Result<Snapshot> load_snapshot(const std::string& path);
// Reads the snapshot of --from, and settles which start-up is asked about.
Result<Options> with_snapshot(Options options);

}  // namespace gpuwhy::cli
