#include "cli/commands.hpp"

namespace gpuwhy::cli {

Result<Reply> fix(const Options&, const Variables&, report::Terminal) {
  return failure("this command is not in this build");
}

}  // namespace gpuwhy::cli
