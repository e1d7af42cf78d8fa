// What gpuwhy writes and reads back, what /proc and other programs tell, and redaction.
#include "../input_file.hpp"
#include "../target.hpp"
#include "apply/installer_settings.hpp"
#include "apply/journal_record.hpp"
#include "inventory/describe.hpp"
#include "inventory/driver.hpp"
#include "observe/probe_helper.hpp"
#include "observe/running_process.hpp"
#include "remote/protocol.hpp"
#include "report/page.hpp"
#include "snapshot/redactor.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

using namespace apply;
using namespace observe;
using namespace remote;

void read_journal(std::string_view input) {
  if (const auto record = parse_record(input)) {
    const std::string text = text_of(*record);
    require(parse_record(text).map(apply::text_of) == text,
            "a journal reads back as it was written");
  }
}

void read_answers(const std::string& input) {
  const system::ChildResult result{system::ChildResult::End::exited, 0, input, ""};
  parse_driver_answer(system::HelperAnswer(result), system::HelperAnswer(result));
  failed_step(result);
  LoaderSetup setup;
  parse_ld_debug(input, setup);
  SeenProcess process;
  parse_proc_maps(input, process);
  parse_python_answers(input);
  parse_pth(input);
  redirecting_line(input);
  check_uv_settings("pyproject.toml", input);
}

void read_node_replies(const std::string& input) {
  const Progress ignore = [](const std::string& /*message*/) {};
  NodeReplies under_srun;
  for (const std::string& line : lines(input)) {
    under_srun.read_line(line, ignore);
  }
  NodeReplies under_ssh{"host"};
  for (const std::string& line : lines(frame_answer(input))) {
    under_ssh.read_line(". say " + line, ignore);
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
  inventory::read_node_replies(std::string(input));
  inventory::redact(std::string(input));
}
