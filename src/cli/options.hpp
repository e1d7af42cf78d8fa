#pragma once

#include <string>
#include <variant>
#include <vector>

#include "inventory/inventory.hpp"

namespace gpuwhy::cli {

enum ExitStatus { kFine = 0, kBroken = 1, kCouldNotWork = 2, kUndecided = 3 };
// `run` and `trace` pass on their command's status, and so have those of env for their own faults.
enum LaunchStatus { kOwnFailure = 125, kCannotStart = 126, kNoSuchCommand = 127 };

struct Options {
  // In the order of data/commands.toml.
  enum class Command {
    check,
    explain,
    which,
    run,
    fix,
    install,
    setup,
    plan,
    probe,
    trace,
    snapshot,
    diff,
    completions
  };
  Command command = Command::check;
  inventory::Request request;
  std::string name;  // The library for `which`, the log or code for `explain`, or a shell.
  std::vector<std::string> imports;
  std::vector<std::string> ignored;
  bool json = false;
  // The caller is the Python package. It gets JSON and then text, and --pid takes its variables.
  bool for_python = false;
  enum class Posting { none, markdown, html };
  Posting posting = Posting::none;
  bool all_loads = false;  // For `diff`, every difference.
  bool fail_on_warning = false;
  bool verify = false;
  // For `plan`. Its options for pip are among the inputs, as lines of a requirements file.
  std::vector<std::string> inputs;
  std::string python_version;
  std::string platform;
  std::string as_of;
  bool write = false;
  // For `plan` and `setup`.
  std::vector<std::string> extras;
  bool trust_indexes = false;
  bool refresh = false;
  std::string environment;
  // For `run` and `trace`.
  std::vector<std::string> command_line;
  bool print = false;
  std::string output;
  // For `fix`.
  bool apply = false;
  bool yes = false;
  bool undo = false;
  bool unsafe_fixes = false;
  bool online = false;
  bool has_made_toolkit = false;
  // For `install`, whose arguments are among the inputs.
  bool dry_run = false;
  bool toolkit_only = false;
  // For `probe`.
  bool pool = false;
  // For `snapshot`, and for --from.
  std::vector<std::string> hidden;
  std::string from;
  std::shared_ptr<const World> recorded;
  // For --on.
  std::string on;
  std::vector<std::string> setup;
  int timeout = 120;
  bool as_node = false;
  std::string record_to;
  std::string replay_from;
};

// What to print, and the status to end with. Results go to standard output.
struct Reply {
  std::string text;
  int status = kFine;
  std::shared_ptr<void> unfreed{};  // To free it piece by piece would take a tenth of the time.
};

// The status for gpuwhy's own failure, which depends on the command in the arguments.
int failure_status(std::vector<std::string> arguments);

// A reply where the arguments ask only for help, the version or a shell's choices.
Result<std::variant<Options, Reply>> parse_arguments(std::vector<std::string> arguments);

}  // namespace gpuwhy::cli
