// What remote nodes send back. Each line starts with "gpuwhy-node NAME ", so that it survives a
// login banner and srun's interleaving. Then comes "start COUNT", or "say " and a line of output.
// The answer is the output lines that start with "data:", percent-encoded, and "done:" ends it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gpuwhy::remote {

using Progress = std::function<void(const std::string& message)>;

// What the remote gpuwhy prints. data/remote_run.sh adds the prefix.
std::string frame_answer(std::string_view answer);

struct Node {
  std::string name;
  std::string answer{};
  std::vector<std::string> messages{};
  bool is_done = false;
};

// What the nodes behind one connection have sent so far.
struct NodeReplies {
  std::string host;  // Empty under srun, where the nodes name themselves.
  int64_t expected = 1;
  std::vector<Node> nodes{};

  // `line` starts at the node's name.
  void read_line(std::string_view line, const Progress& progress);
};

}  // namespace gpuwhy::remote
