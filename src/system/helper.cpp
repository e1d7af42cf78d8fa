#include "system/helper.hpp"

#include <sys/mman.h>

#include "system/embedded.hpp"

namespace gpuwhy::system {
namespace {

Descriptor helper_in_memory() {
  Descriptor file(memfd_create("gpuwhy-helper", MFD_CLOEXEC));
  const std::string_view program = embedded::helper_program();
  if (file.valid() &&
      write(file.get(), program.data(), program.size()) != static_cast<ssize_t>(program.size())) {
    return {};
  }
  return file;
}

}  // namespace

std::unique_ptr<Child> start_helper(Command command) {
  static const Descriptor program = helper_in_memory();
  // Without the descriptor this name is run as a path, and fails as it should.
  std::vector<std::string> arguments{"/proc/self/gpuwhy-helper"};
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  command.arguments = std::move(arguments);
  return std::make_unique<Child>(command, program.get());
}

}  // namespace gpuwhy::system
