#include "system/helper.hpp"

#include <cerrno>
#include <cstdlib>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "system/helper_protocol.hpp"
#include "util/embedded.hpp"

namespace gpuwhy::system {
namespace {

bool fill(const Descriptor& file, std::string_view bytes) {
  return file.valid() &&
         write(file.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
}

// From Linux 6.3 on, vm.memfd_noexec may require MFD_EXEC, which older kernels reject.
Descriptor in_memory(const char* name, std::string_view bytes) {
  constexpr unsigned kExecutable = 0x10;
  int number = memfd_create(name, MFD_CLOEXEC | kExecutable);
  if (number < 0 && errno == EINVAL) {
    number = memfd_create(name, MFD_CLOEXEC);
  }
  Descriptor file(number);
  return fill(file, bytes) ? std::move(file) : Descriptor();
}

// It is opened again, since a file that is open for writing cannot be run.
Descriptor on_disk(std::string pattern, std::string_view bytes) {
  const Descriptor writer(mkostemp(pattern.data(), O_CLOEXEC));
  if (!writer.valid()) {
    return {};
  }
  Descriptor file(open(pattern.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  unlink(pattern.c_str());
  struct statvfs disk {};
  const bool can_run = fstatvfs(writer.get(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) == 0 &&
                       fchmod(writer.get(), S_IRWXU) == 0;
  return can_run && fill(writer, bytes) ? std::move(file) : Descriptor();
}

int helper_program(const Variables& variables) {
  static const Descriptor program =
      anonymous_executable("gpuwhy-helper", embedded::file("gpuwhy-helper"), variables);
  return program.get();
}

}  // namespace

Descriptor anonymous_executable(const char* name, std::string_view bytes,
                                const Variables& variables) {
  Descriptor file = in_memory(name, bytes);
  for (const std::string& directory :
       std::vector<std::string>{"/dev/shm", value_of(variables, "TMPDIR"), "/tmp", "/var/tmp",
                                value_of(variables, "HOME")}) {
    if (!file.valid() && directory.starts_with('/')) {
      file = on_disk(directory + "/" + name + "-XXXXXX", bytes);
    }
  }
  return file;
}

std::unique_ptr<Child> start_helper(Command command) {
  // Without the descriptor this name is run as a path, and fails as it should.
  command.arguments.insert(command.arguments.begin(), "/proc/self/gpuwhy-helper");
  command.last_output = kLastLine;
  return std::make_unique<Child>(command, helper_program(command.variables));
}

Spawned start_witness(const Variables& variables) {
  return spawn({"/proc/self/signal-witness", "witness"}, {},
               {.program_file = helper_program(variables),
                .input = SpawnOptions::Input::messages,
                .captured = true});
}

}  // namespace gpuwhy::system
