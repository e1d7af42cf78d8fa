// Injects the library built from audit_main.cpp into a command, through LD_AUDIT.
#pragma once

#include "system/descriptor.hpp"
#include "system/scoped_directory.hpp"
#include "util/result.hpp"

namespace gpuwhy::system {

class Audit {
 public:
  explicit Audit(const Variables& variables);

  // The environment variables to start the command with.
  [[nodiscard]] Result<Variables> added_to(Variables variables) const;
  [[nodiscard]] std::string records_file() const { return temporary_.path() + "/records"; }
  // The library cannot report a record that it failed to write.
  [[nodiscard]] bool is_disk_full() const { return !temporary_.has_room(); }

 private:
  TemporaryDirectory temporary_;
  Descriptor in_memory_;
  std::string library_;
};

}  // namespace gpuwhy::system
