// Makes a change to a Python environment atomic and undoable, whichever installer makes it.
//
// Installers replace files rather than write into them. So before the change, every file is
// hard-linked into the journal, which costs no space; afterwards, only the links to what the
// installer changed are kept (ownership.hpp). Each step is idempotent, so a run that is killed at
// any point is finished or rolled back by the next (rollback.hpp).
#pragma once

#include <functional>

#include "apply/ownership.hpp"
#include "system/descriptor.hpp"

namespace gpuwhy::apply {

struct Undone {
  std::string summary;      // Empty where there was nothing to take back.
  std::string set_aside{};  // The directory, if any file was moved there.
  Leftovers leftovers{};
};

struct Unfinished {
  std::string summary;
  bool is_locked = false;  // A gpuwhy or its installer is still at work.
};

class Journal {
 public:
  static bool exists_in(const std::string& prefix);
  // The change that is half made or half undone. This writes nothing, and does not wait.
  static Result<std::optional<Unfinished>> unfinished_in(const std::string& prefix);

  // Waits until no other gpuwhy, and no installer that one has started, holds the environment.
  static Result<Journal> lock(const std::string& prefix, const std::function<void()>& on_waiting);
  Journal(Journal&&) = default;
  Journal& operator=(Journal&&) = default;
  ~Journal();

  // Rolls back a change that was interrupted while being made or undone.
  Result<Undone> recover();

  // `parts` are the paths, relative to the environment, that the change may touch.
  Result<void> begin(const std::string& summary, const std::vector<std::string>& parts);
  // Touches the record. After a crash, its time separates this run's changes from later ones.
  void heartbeat() const;
  // Returns the files that cannot be restored.
  Result<std::vector<std::string>> commit();

  // Undoes the last change, whether it is finished or not.
  Result<Undone> undo();

 private:
  Journal(std::string prefix, system::Descriptor lock)
      : prefix_(std::move(prefix)), lock_(std::move(lock)) {}

  std::string prefix_;
  system::Descriptor lock_;
};

}  // namespace gpuwhy::apply
