// `--on`: each machine fills a World, and this one judges them all.
#pragma once

#include "cli/options.hpp"
#include "report/page.hpp"

namespace gpuwhy::cli {

Result<Reply> ask_nodes(const Options& options, const Variables& variables,
                        report::Terminal terminal);
// The other end.
Result<Reply> answer_as_node(const Options& options, const Variables& variables);

}  // namespace gpuwhy::cli
