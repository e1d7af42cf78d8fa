#include "cli/commands.hpp"

namespace gpuwhy::cli {

Result<Reply> run(const Options&, const Variables&) {
  return failure("this command is not in this build");
}

}  // namespace gpuwhy::cli
