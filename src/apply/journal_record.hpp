// One change of an environment, as its journal holds it. docs/repair.md describes the format.
#pragma once

#include "apply/file_tree.hpp"
#include "util/result.hpp"

namespace gpuwhy::apply {

struct JournalRecord {
  // While applying, `before` lists every file. From then on, both trees hold only what
  // differs.
  enum class State { applying, applied, undoing };
  State state = State::applying;
  std::string summary;
  std::vector<std::string> parts;
  Tree before{};
  Tree after{};
};

std::string text_of(const JournalRecord& record);
Result<JournalRecord> parse_record(std::string_view text);

}  // namespace gpuwhy::apply
