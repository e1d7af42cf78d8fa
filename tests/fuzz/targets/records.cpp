// What gpuwhy and its helpers write and read back, what /proc and the loader tell, and redaction.
#include "../input_file.hpp"
#include "../target.hpp"
#include "formats/redactor.hpp"
#include "inventory/journal_record.hpp"
#include "inventory/probe_helper.hpp"
#include "inventory/trace_file.hpp"
#include "report/page.hpp"

// Their parsers are private, and are otherwise reached only through a child process.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "inventory/driver.cpp"
#include "inventory/loader_setup.cpp"
#include "inventory/seen_process.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace gpuwhy::inventory {
namespace {

void read_journal(std::string_view input) {
  if (const auto record = parse_record(input)) {
    const std::string text = text_of(*record);
    require(parse_record(text).map(text_of) == text, "a journal reads back as it was written");
  }
}

void read_answers(const std::string& input) {
  const system::ChildResult result{system::ChildResult::End::exited, 0, input, ""};
  read_answer(HelperAnswer(result));
  answer_of_end(result);
  LoaderSetup setup;
  read_trace(input, setup);
  SeenProcess process;
  read_map(input, process);
}

void redact(const std::string& input) {
  Redactor redactor({{"/home/ann"}, {"ann"}, {"gpu7.example.org"}, {"private"}});
  redactor.study(input);
  require(!contains(lowered(redactor(input)), "private"), "a hidden word is gone");
  require(!contains(report::printable(input), "\x1b"), "printable text has no escape sequence");
}

}  // namespace
}  // namespace gpuwhy::inventory

void gpuwhy::fuzz(std::string_view input) {
  inventory::read_journal(input);
  inventory::read_trace(InputFile(input).path());
  inventory::read_answers(std::string(input));
  inventory::redact(std::string(input));
}
