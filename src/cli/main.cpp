#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/repairing.hpp"

namespace gpuwhy::cli {
namespace {

Result<Reply> reply_to(std::vector<std::string> arguments) {
  return parse_arguments(std::move(arguments))
      .and_then([](const std::variant<Options, Reply>& parsed) {
        const Options* options = std::get_if<Options>(&parsed);
        return options != nullptr ? run_command(*options) : Result<Reply>(std::get<Reply>(parsed));
      });
}

int give_up(const std::string& cause, int status) {
  say(cause);
  return status;
}

}  // namespace
}  // namespace gpuwhy::cli

int main(int count, char** arguments) {
  const auto give_up = [&](const std::string& cause) {
    return gpuwhy::cli::give_up(cause,
                                gpuwhy::cli::failure_status({arguments + 1, arguments + count}));
  };
  try {
    const auto reply = gpuwhy::cli::reply_to({arguments + 1, arguments + count});
    if (!reply) {
      return give_up(reply.error());
    }
    if (std::fputs(reply->text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
      return give_up(std::string("cannot write the report: ") + std::strerror(errno));
    }
    return reply->status;
  } catch (const std::exception& error) {
    return give_up(std::string("internal error: ") + error.what());
  }
}
