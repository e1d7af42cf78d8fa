#include "system/forked.hpp"

#include <cerrno>
#include <cstdio>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "system/child.hpp"
#include "system/cleanup.hpp"

namespace gpuwhy::system {
namespace {

constexpr char kEndOfAnswer = '\1';

[[noreturn]] void work_as_copy(const ForkedWork& work, const Descriptor& writer) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  try {
    work([&](const std::string& answer) {
      clean_up();
      FILE* stream = fdopen(writer.get(), "w");
      std::fwrite(answer.data(), 1, answer.size(), stream);
      std::fputc(kEndOfAnswer, stream);
      _exit(std::fclose(stream));
    });
  } catch (const std::exception&) {
    clean_up();
  }
  _exit(1);
}

}  // namespace

Result<std::string> answer_of_copy(const ForkedWork& work, std::chrono::milliseconds timeout) {
  Descriptor reader;
  Descriptor writer = open_pipe(reader);
  const pid_t id = writer.valid() ? fork() : -1;
  if (id == 0) {
    work_as_copy(work, writer);
  }
  ChildResult result;
  result.status = errno;
  if (id < 0) {
    return failure(result.describe_end());
  }
  writer = {};
  for (pollfd ready{reader.get(), POLLIN, 0};
       reader.valid() && poll(&ready, 1, static_cast<int>(timeout.count())) != 0;) {
    read_into(result.output, reader);
  }
  if (reader.valid()) {
    kill(id, SIGKILL);
  }
  // It is reaped, so that the command which takes our place has no child that it did not start.
  const auto status = wait_for_exit(id, std::chrono::seconds(1));
  if (result.output.ends_with(kEndOfAnswer)) {
    result.output.pop_back();
    return result.output;
  }
  result.set_exit(status.value_or(0));
  result.end = reader.valid() ? ChildResult::End::hung : result.end;
  return failure(result.describe_end());
}

}  // namespace gpuwhy::system
