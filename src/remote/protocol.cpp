#include "remote/protocol.hpp"

#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::remote {

std::string frame_answer(std::string_view answer) {
  // srun does not split lines of up to 1,024 bytes.
  constexpr size_t kLine = 800;
  const std::string plain = escaped(answer);
  std::string text = "\n";
  for (size_t at = 0; at < plain.size(); at += kLine) {
    text += "data:" + plain.substr(at, kLine) + "\n";
  }
  return text + "done:\n";
}

void NodeReplies::read_line(std::string_view line, const Progress& progress) {
  constexpr size_t kLargestAnswer = size_t{256} << 20;
  constexpr int64_t kMostNodes = 100000;
  const std::string name = host.empty() ? std::string(before(line, " ")) : host;
  const std::string_view rest = after(line, " ");
  Node* node = find_where(nodes, [&](const Node& each) { return each.name == name; });
  if (node == nullptr) {
    node = &nodes.emplace_back(Node{name});
  }
  if (rest.starts_with("start ") && host.empty()) {
    expected = std::clamp<int64_t>(parse_integer(after(rest, " ")).value_or(1), 1, kMostNodes);
    progress("running on " + name);
  } else if (rest.starts_with("say data:") && node->answer.size() < kLargestAnswer) {
    node->answer += after(rest, ":");
  } else if (rest == "say done:") {
    node->is_done = true;
    progress(name + " has answered");
  } else if (rest.starts_with("say ") && rest.size() > 4) {
    node->messages.push_back(replaced(std::string(after(rest, " ")), "gpuwhy: ", ""));
  }
}

}  // namespace gpuwhy::remote
