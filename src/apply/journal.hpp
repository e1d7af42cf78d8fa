// Makes a change to a Python environment atomic and undoable, whichever installer makes it.
//
// Installers replace files rather than write into them. So before the change, every file is
// hard-linked into the journal, which costs no space; afterwards, the links to unchanged files are
// removed. Each step is idempotent, so a run that is killed at any point is finished or rolled
// back by the next.
#pragma once

#include <functional>

#include "apply/journal_record.hpp"
#include "system/descriptor.hpp"

namespace gpuwhy::apply {

class Journal {
 public:
  static bool exists_in(const std::string& prefix);

  // Waits until no other gpuwhy, and no installer that one has started, holds the environment.
  static Result<Journal> lock(const std::string& prefix, const std::function<void()>& on_waiting);
  Journal(Journal&&) = default;
  Journal& operator=(Journal&&) = default;
  ~Journal();

  // Rolls back a change that was interrupted while being made or undone, and returns its summary,
  // or "".
  Result<std::string> recover();

  // `parts` are the paths, relative to the environment, that the change may touch.
  Result<void> begin(const std::string& summary, const std::vector<std::string>& parts);
  // Touches the record. After a crash, its time separates this run's changes from later ones.
  void heartbeat() const;
  // Returns the files that were modified in place, and so cannot be restored.
  Result<std::vector<std::string>> commit();

  // Undoes the last change, and returns its summary, or "" where there is none.
  Result<std::string> undo();

 private:
  Journal(std::string prefix, system::Descriptor lock)
      : prefix_(std::move(prefix)), lock_(std::move(lock)) {}

  [[nodiscard]] std::string directory_of(int64_t number) const;
  [[nodiscard]] int64_t last_number() const;
  [[nodiscard]] Result<JournalRecord> read(const std::string& directory) const;
  void keep_differences(JournalRecord& record) const;
  void restore(const JournalRecord& record, const std::string& directory) const;

  std::string prefix_;
  system::Descriptor lock_;
};

}  // namespace gpuwhy::apply
