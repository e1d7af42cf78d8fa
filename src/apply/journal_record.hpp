// One change of an environment, as its journal holds it. docs/repair.md describes the format.
#pragma once

#include "apply/file_tree.hpp"
#include "util/result.hpp"

namespace gpuwhy::apply {

struct JournalRecord {
  // While applying, `before` lists every file. From then on, both trees hold only what
  // the installer has changed.
  enum class State { applying, applied, undoing };
  State state = State::applying;
  std::string summary;
  std::vector<std::string> parts;
  Tree before{};
  Tree after{};
  Links links{};
  std::string aside{};  // While undoing: where files go that may be the user's.
  int format = 2;
};

// Where the old files under `link` are kept, or with "" all others. `directory` is the change's.
std::string store_of(const std::string& directory, const std::string& link);
std::string kept_file(const std::string& directory, const JournalRecord& record,
                      const std::string& relative);

std::string text_of(const JournalRecord& record);
Result<JournalRecord> parse_record(std::string_view text);

}  // namespace gpuwhy::apply
