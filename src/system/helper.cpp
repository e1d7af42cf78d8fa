#include "system/helper.hpp"

#include <sys/mman.h>

#include "system/embedded.hpp"

namespace gpuwhy::system {

Descriptor file_in_memory(const char* name, std::string_view bytes) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (file.valid() &&
      write(file.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) {
    return {};
  }
  return file;
}

std::unique_ptr<Child> start_helper(Command command) {
  static const Descriptor program = file_in_memory("gpuwhy-helper", embedded::helper_program());
  // Without the descriptor this name is run as a path, and fails as it should.
  std::vector<std::string> arguments{"/proc/self/gpuwhy-helper"};
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  command.arguments = std::move(arguments);
  return std::make_unique<Child>(command, program.get());
}

}  // namespace gpuwhy::system
