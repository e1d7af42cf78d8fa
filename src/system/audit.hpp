// Puts the library of audit_main.cpp into a command, through its variables.
#pragma once

#include "system/descriptor.hpp"
#include "system/scratch.hpp"
#include "util/result.hpp"

namespace gpuwhy::system {

class Audit {
 public:
  explicit Audit(const Variables& variables);

  // Those to start the command with.
  [[nodiscard]] Result<Variables> added_to(Variables variables) const;
  [[nodiscard]] std::string records_file() const { return scratch_.path() + "/records"; }
  // The library cannot tell of a record that it failed to write.
  [[nodiscard]] bool has_filled_its_disk() const { return !scratch_.has_room(); }

 private:
  ScratchDirectory scratch_;
  Descriptor in_memory_;
  std::string library_;
};

}  // namespace gpuwhy::system
