// What gpuwhy writes and reads back, what /proc and other programs tell, and redaction.
#include "../input_file.hpp"
#include "../target.hpp"
#include "apply/journal_record.hpp"
#include "observe/probe_helper.hpp"
#include "observe/trace_file.hpp"
#include "report/page.hpp"
#include "snapshot/redactor.hpp"

// Their parsers are private, and are otherwise reached only through a child process.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "apply/installer_settings.cpp"
#include "inventory/driver.cpp"
#include "inventory/interpreter.cpp"
#include "inventory/loader_setup.cpp"
#include "observe/running_process.cpp"
#include "remote/remote_run.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace gpuwhy::inventory {
namespace {

using namespace apply;
using namespace observe;
using namespace remote;

void read_journal(std::string_view input) {
  if (const auto record = parse_record(input)) {
    const std::string text = text_of(*record);
    require(parse_record(text).map(apply::text_of) == text, "a journal reads back as it was written");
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
  answers_in(input);
  parse_pth(input);
  redirecting_line(input);
  check_uv_settings("pyproject.toml", input);
}

void hear_nodes(const std::string& input) {
  const Tell ignore = [](const std::string& /*news*/) {};
  Party under_srun;
  for (const std::string& line : lines(input)) {
    under_srun.hear(line, ignore);
  }
  Party under_ssh{"host"};
  for (const std::string& line : lines(framed(input))) {
    under_ssh.hear(". say " + line, ignore);
  }
  const Node& node = under_ssh.nodes.at(0);
  require(node.is_done && unescaped(node.answer) == input, "an answer arrives as it was sent");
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
  observe::read_trace(InputFile(input).path());
  inventory::read_answers(std::string(input));
  inventory::hear_nodes(std::string(input));
  inventory::redact(std::string(input));
}
