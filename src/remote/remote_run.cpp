#include "remote/remote_run.hpp"

#include <list>

#include <fmt/format.h>

#include "system/courier.hpp"
#include "system/files.hpp"
#include "util/escaping.hpp"
#include "util/text.hpp"

namespace gpuwhy::remote {
namespace {

using Clock = std::chrono::steady_clock;
using Tell = std::function<void(const std::string&)>;

constexpr size_t kMostAtOnce = 32;
constexpr size_t kLargestAnswer = size_t{256} << 20;

// bash reads no further than the closing brace, so the program can follow. Its file loses its name
// before it gets a byte. The end of standard input means that gpuwhy has gone, and ends the work.
constexpr const char* kScript = R"sh({{
gpuwhy_mark="gpuwhy-node ${{SLURMD_NODENAME:-.}}"
printf '\n%s start %s\n' "$gpuwhy_mark" "${{SLURM_JOB_NUM_NODES:-1}}"
for gpuwhy_directory in "${{TMPDIR:-/tmp}}" /dev/shm /var/tmp "$HOME"; do
  gpuwhy_file=$(mktemp "$gpuwhy_directory/gpuwhy.XXXXXX" 2>/dev/null) || continue
  chmod 700 "$gpuwhy_file" && [ -x "$gpuwhy_file" ] && exec 8>>"$gpuwhy_file" 9<"$gpuwhy_file"
  command rm -f "$gpuwhy_file"
  [ -e /proc/self/fd/9 ] && break
done
head -c {size} >&8 || {{ echo "$gpuwhy_mark say no directory there can hold a program"; exit 1; }}
exec 8>&-
set -m
(
  cd {directory} 2>/dev/null
  for gpuwhy_line in {setup}; do
    eval "$gpuwhy_line" || {{ echo "--setup failed with status $?"; exit 1; }}
  done
  exec /proc/self/fd/9 {arguments}
) </dev/null 2>&1 | sed -u "s|^|$gpuwhy_mark say |" &
gpuwhy_work=$(jobs -p %+)
(cat; kill -KILL -- "-$gpuwhy_work") >/dev/null 2>&1 &
wait "$gpuwhy_work"
kill -- "-$!"
exit 0
}}
)sh";

struct Node {
  std::string name;
  std::string answer{};
  std::vector<std::string> last_words{};
  bool is_done = false;
};

std::string last_of(std::vector<std::string> said) {
  constexpr size_t kFew = 3;
  said.erase(said.begin(), said.end() - static_cast<std::ptrdiff_t>(std::min(said.size(), kFew)));
  return join(said, "; ");
}

// What the nodes behind one connection have said so far.
struct Party {
  std::string host;  // Empty under srun, where the nodes name themselves.
  int64_t expected = 1;
  std::vector<Node> nodes{};

  void hear(std::string_view line, const Tell& tell) {
    constexpr int64_t kMostNodes = 100000;
    const std::string name = host.empty() ? std::string(before(line, " ")) : host;
    const std::string_view rest = after(line, " ");
    Node* node = find_where(nodes, [&](const Node& each) { return each.name == name; });
    if (node == nullptr) {
      node = &nodes.emplace_back(Node{name});
    }
    if (rest.starts_with("start ") && host.empty()) {
      expected = std::clamp<int64_t>(parse_integer(after(rest, " ")).value_or(1), 1, kMostNodes);
      tell("running on " + name);
    } else if (rest.starts_with("say data:") && node->answer.size() < kLargestAnswer) {
      node->answer += after(rest, ":");
    } else if (rest == "say done:") {
      node->is_done = true;
      tell(name + " has answered");
    } else if (rest.starts_with("say ") && rest.size() > 4) {
      node->last_words.push_back(replaced(std::string(after(rest, " ")), "gpuwhy: ", ""));
    }
  }
};

// One ssh or srun, and the nodes that speak through it.
class Trip {
 public:
  Trip(const Destination& destination, const Variables& variables,
       std::vector<std::string_view> input, std::chrono::seconds patience)
      : party_{destination.name},
        patience_(patience),
        courier_(destination.command, variables, std::move(input)) {
    if (!party_.host.empty()) {
      deadline_ = Clock::now() + patience;
    }
  }

  system::Courier& courier() { return courier_; }

  void listen(const Tell& tell) {
    const size_t known = party_.nodes.size();
    for (const std::string& line : courier_.take_lines()) {
      if (contains(line, "gpuwhy-node ")) {
        party_.hear(after(line, "gpuwhy-node "), tell);
      }
    }
    if (party_.nodes.size() > known) {
      deadline_ = Clock::now() + patience_;
    }
  }

  [[nodiscard]] bool is_over() const {
    return courier_.has_ended() || (deadline_ && Clock::now() > *deadline_) ||
           std::ranges::count(party_.nodes, true, &Node::is_done) >= party_.expected;
  }

  void conclude(std::vector<NodeAnswer>& answers, const Tell& tell) {
    for (auto count = std::ssize(party_.nodes); count < party_.expected; ++count) {
      party_.nodes.push_back(
          {!party_.host.empty() ? party_.host : (party_.expected == 1 ? "slurm" : "another node")});
    }
    for (Node& node : party_.nodes) {
      answers.push_back({node.name, node.is_done ? Result<std::string>(unescaped(node.answer))
                                                 : failure(cause_for(node))});
      if (!node.is_done) {
        tell(node.name + " gave no answer");
      }
    }
    courier_.ask_to_end();
  }

 private:
  [[nodiscard]] std::string cause_for(const Node& node) const {
    const std::string said =
        last_of(node.last_words.empty() ? lines(courier_.errors()) : node.last_words);
    if (courier_.has_ended()) {
      return said.empty() ? "the connection ended without a word" : said;
    }
    return fmt::format("it did not answer within {} s; --timeout allows more{}", patience_.count(),
                       said.empty() ? "" : ". Its last words: " + said);
  }

  Party party_;
  std::chrono::seconds patience_;
  std::optional<Clock::time_point> deadline_;
  system::Courier courier_;
};

}  // namespace

std::string framed(std::string_view answer) {
  // srun passes on lines of up to 1,024 bytes whole.
  constexpr size_t kLine = 800;
  const std::string plain = escaped(answer);
  std::string text = "\n";
  for (size_t at = 0; at < plain.size(); at += kLine) {
    text += "data:" + plain.substr(at, kLine) + "\n";
  }
  return text + "done:\n";
}

Result<std::vector<NodeAnswer>> visit(const std::vector<Destination>& destinations,
                                      const RemoteJob& job, std::chrono::seconds patience,
                                      const Variables& variables, const Tell& tell) {
  const auto program = system::MappedFile::open("/proc/self/exe");
  if (!program) {
    return failure("cannot read gpuwhy's own file: " + program.error());
  }
  const std::string script = fmt::format(
      kScript, fmt::arg("size", program->bytes().size()), fmt::arg("directory", job.directory),
      fmt::arg("setup", job.setup), fmt::arg("arguments", job.arguments));
  std::vector<NodeAnswer> answers;
  std::list<Trip> trips;
  // They are waited for together at the end, so that one which is slow to go holds up no other.
  std::list<Trip> over;
  for (auto next = destinations.begin(); next != destinations.end() || !trips.empty();) {
    for (; next != destinations.end() && trips.size() < kMostAtOnce; ++next) {
      trips.emplace_back(*next, variables, std::vector<std::string_view>{script, program->bytes()},
                         patience);
    }
    std::vector<system::Courier*> couriers;
    std::ranges::transform(trips, std::back_inserter(couriers),
                           [](Trip& trip) { return &trip.courier(); });
    system::Courier::serve(couriers, std::chrono::milliseconds(100));
    for (auto trip = trips.begin(); trip != trips.end();) {
      const auto current = trip++;
      current->listen(tell);
      if (current->is_over()) {
        current->conclude(answers, tell);
        over.splice(over.end(), trips, current);
      }
    }
    while (over.size() > kMostAtOnce) {
      over.pop_front();
    }
  }
  std::ranges::stable_sort(
      answers, {}, [](const NodeAnswer& each) { return std::pair(each.name.size(), each.name); });
  return answers;
}

}  // namespace gpuwhy::remote
