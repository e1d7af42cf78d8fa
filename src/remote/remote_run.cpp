#include "remote/remote_run.hpp"

#include <list>

#include <fmt/format.h>

#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "system/streaming_child.hpp"
#include "util/embedded.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostAtOnce = 32;

std::string last_few(std::vector<std::string> messages) {
  constexpr size_t kFew = 3;
  messages.erase(messages.begin(),
                 messages.end() - static_cast<std::ptrdiff_t>(std::min(messages.size(), kFew)));
  return join(messages, "; ");
}

Variables without(Variables variables, const std::vector<std::string>& names) {
  std::erase_if(variables, [&](const auto& entry) { return has(names, entry.first); });
  return variables;
}

// One ssh or srun, and the nodes that answer through it.
class Connection {
 public:
  Connection(const Destination& destination, const Variables& variables,
             std::vector<std::string_view> input, std::chrono::seconds timeout)
      : replies_{destination.name},
        timeout_(timeout),
        child_(destination.command, without(variables, destination.unset), std::move(input)) {
    if (!replies_.host.empty()) {
      deadline_ = Clock::now() + timeout;
    }
  }

  system::StreamingChild& child() { return child_; }

  void read_output(const Progress& progress) {
    const size_t known = replies_.nodes.size();
    for (const std::string& line : child_.take_lines()) {
      if (contains(line, "gpuwhy-node ")) {
        replies_.read_line(after(line, "gpuwhy-node "), progress);
      }
    }
    if (replies_.nodes.size() > known) {
      deadline_ = Clock::now() + timeout_;
    }
  }

  [[nodiscard]] bool is_finished() const {
    return child_.has_ended() || (deadline_ && Clock::now() > *deadline_) ||
           std::ranges::count(replies_.nodes, true, &Node::is_done) >= replies_.expected;
  }

  void finish(std::vector<NodeAnswer>& answers, const Progress& progress) {
    for (auto count = std::ssize(replies_.nodes); count < replies_.expected; ++count) {
      replies_.nodes.push_back({!replies_.host.empty()
                                    ? replies_.host
                                    : (replies_.expected == 1 ? "slurm" : "another node")});
    }
    for (Node& node : replies_.nodes) {
      answers.push_back({node.name, node.is_done ? Result<std::string>(unescaped(node.answer))
                                                 : failure(cause_for(node))});
      if (!node.is_done) {
        progress(node.name + " gave no answer");
      }
    }
    child_.terminate();
  }

 private:
  [[nodiscard]] std::string cause_for(const Node& node) const {
    const std::string messages =
        last_few(node.messages.empty() ? lines(child_.errors()) : node.messages);
    if (child_.has_ended()) {
      return messages.empty() ? "the connection closed with no output" : messages;
    }
    return fmt::format("it did not answer within {} s; --timeout allows more{}", timeout_.count(),
                       messages.empty() ? "" : ". Its last output: " + messages);
  }

  NodeReplies replies_;
  std::chrono::seconds timeout_;
  std::optional<Clock::time_point> deadline_;
  system::StreamingChild child_;
};

}  // namespace

Result<std::vector<NodeAnswer>> run_on_nodes(const std::vector<Destination>& destinations,
                                             const RemoteJob& job, std::chrono::seconds timeout,
                                             const Variables& variables, const Progress& progress) {
  const auto program = system::MappedFile::open("/proc/self/exe");
  if (!program) {
    return failure("cannot read gpuwhy's own file: " + program.error());
  }
  const std::string_view own_bytes = program->view().window({0, UINT64_MAX});
  const std::string script =
      fmt::format("gpuwhy_size={} gpuwhy_start={} gpuwhy_setup=({}) gpuwhy_arguments=({})\n{}",
                  own_bytes.size(), job.directory, job.setup, job.arguments,
                  embedded::file("data/remote_run.sh"));
  std::vector<NodeAnswer> answers;
  std::list<Connection> active;
  // They are waited for together at the end, so that one that is slow to exit delays no other.
  std::list<Connection> finished;
  for (auto next = destinations.begin(); next != destinations.end() || !active.empty();) {
    for (; next != destinations.end() && active.size() < kMostAtOnce; ++next) {
      active.emplace_back(*next, variables, std::vector<std::string_view>{script, own_bytes},
                          timeout);
    }
    std::vector<system::StreamingChild*> children;
    std::ranges::transform(active, std::back_inserter(children),
                           [](Connection& connection) { return &connection.child(); });
    system::StreamingChild::poll_all(children, std::chrono::milliseconds(100));
    for (auto connection = active.begin(); connection != active.end();) {
      const auto current = connection++;
      current->read_output(progress);
      if (current->is_finished()) {
        current->finish(answers, progress);
        finished.splice(finished.end(), active, current);
      }
    }
    while (finished.size() > kMostAtOnce) {
      finished.pop_front();
    }
  }
  std::ranges::stable_sort(
      answers, {}, [](const NodeAnswer& each) { return std::pair(each.name.size(), each.name); });
  return answers;
}

}  // namespace gpuwhy::remote
