#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "inventory/deadline.hpp"
#include "system/cleanup.hpp"
#include "system/long_wait.hpp"
#include "system/this_process.hpp"
#include "system/watchdog.hpp"

namespace gpuwhy::cli {
namespace {

Result<Reply> reply_to(std::vector<std::string> arguments) {
  return parse_arguments(std::move(arguments))
      .and_then([](const std::variant<Options, Reply>& parsed) {
        const Options* options = std::get_if<Options>(&parsed);
        return options != nullptr ? run_command(*options) : Result<Reply>(std::get<Reply>(parsed));
      });
}

Result<int> write_reply(const Reply& reply) {
  // NFS tells of a full disk only when the file is closed.
  if (!reply.text.empty() &&
      (std::fputs(reply.text.c_str(), stdout) == EOF || std::fclose(stdout) != 0)) {
    return failure(std::string("cannot write the report: ") + std::strerror(errno));
  }
  if (reply.unfreed) {
    system::clean_up();
    std::_Exit(reply.status);
  }
  return reply.status;
}

Result<int> work(const std::vector<std::string>& arguments, int status_of_failure) {
  try {
    system::install_signal_handlers(status_of_failure);
    system::write_notice = say;
    system::start_watchdog(inventory::file_deadline(system::own_variables()), say,
                           status_of_failure);
    return reply_to(arguments).and_then(write_reply);
  } catch (const std::bad_alloc&) {
    return failure("out of memory");
  } catch (const std::exception& error) {
    return failure(std::string("internal error: ") + error.what());
  }
}

}  // namespace
}  // namespace gpuwhy::cli

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  const int status_of_failure = gpuwhy::cli::failure_status(arguments);
  const auto status = gpuwhy::cli::work(arguments, status_of_failure);
  if (!status) {
    gpuwhy::cli::say(status.error());
  }
  return status.value_or(status_of_failure);
}
