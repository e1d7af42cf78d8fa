#include "cli/options.hpp"

#include <array>

#include <CLI/CLI.hpp>

#include "formats/text.hpp"
#include "rules/rule.hpp"

namespace gpuwhy::cli {
namespace {

constexpr const char* kFooter =
    "With no command, gpuwhy runs check: `gpuwhy train.py`. See `gpuwhy check --help`.\n"
    "Exit status: 0 no error, 1 broken, 2 gpuwhy could not do its job, 3 unknown.";

constexpr const char* kAllLoads = "List every library that loads, not only NVIDIA's";

// The option itself, and its value where that is a word of its own.
size_t words_of_option(const std::string& option) {
  constexpr std::array kSwitches{"--json",  "--all-loads", "--write", "--print",
                                 "--apply", "--yes",       "--undo",  "--unsafe-fixes",
                                 "--pool",  "--all",       "-h",      "--help"};
  return has(kSwitches, option) || contains(option, "=") ? 1 : 2;
}

void add_output_options(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Print JSON");
  command
      .add_option_function<std::string>(
          "--format", [&](const std::string& format) { options.json = format == "json"; },
          "Output form")
      ->check(CLI::IsMember({"text", "json"}));
}

std::string not_empty(const std::string& value) {
  return value.empty() ? "the value is empty" : "";
}

void add_hide_option(CLI::App& command, Options& options) {
  command.add_option("--hide", options.hidden, "Also keep this word out of what is to be posted")
      ->type_name("WORD")
      ->check(not_empty)
      ->allow_extra_args(false);
}

// For the commands whose reports are also made to be posted.
void add_posting_options(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Print JSON");
  const auto choose = [&](const std::string& format) {
    using enum Options::Posting;
    options.json = format == "json";
    options.posting = format == "markdown" ? markdown : (format == "html" ? html : none);
  };
  command
      .add_option_function<std::string>("--format", choose,
                                        "Output form. Markdown and HTML are safe to post")
      ->check(CLI::IsMember({"text", "json", "markdown", "html"}));
  add_hide_option(command, options);
}

void add_environment_options(CLI::App& command, Options& options) {
  inventory::Request& request = options.request;
  command.add_option("--python", request.python, "An interpreter, or an environment's folder")
      ->type_name("PATH")
      ->check(not_empty);
  command
      .add_option("--imports", options.imports, "Import these in order, then start each on the GPU")
      ->type_name("A,B")
      ->allow_extra_args(false);
  command.add_option("--gpu", request.gpu, "Assume this GPU: a name, or a compute capability")
      ->type_name("NAME");
  command.add_option("--driver", request.driver, "Assume this driver, such as 535.183.01")
      ->type_name("VERSION");
  // For gpuwhy's own tests, and no part of its contract.
  command.add_option("--test-record", options.record_to)->group("");
  command.add_option("--test-replay", options.replay_from)->group("");
}

void add_start_up_options(CLI::App& command, Options& options) {
  command.add_option("SCRIPT", options.request.program, "A .py or .ipynb file")
      ->type_name("FILE")
      ->check(not_empty);
  add_environment_options(command, options);
}

void add_ignore_option(CLI::App& command, Options& options) {
  command.add_option("--ignore", options.ignored, "Leave out these findings")
      ->type_name("CODE[:SUBJECT]")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_verdict_options(CLI::App& command, Options& options) {
  add_ignore_option(command, options);
  command
      .add_option_function<std::string>(
          "--fail-on",
          [&](const std::string& level) { options.fail_on_warning = level == "warning"; },
          "The lowest severity that gives exit status 1")
      ->check(CLI::IsMember({"error", "warning"}));
}

void add_plan_options(CLI::App& command, Options& options) {
  command.add_option_function<std::vector<std::string>>(
      "FILE_OR_SPEC",
      [&](const std::vector<std::string>& inputs) {
        options.inputs.insert(options.inputs.end(), inputs.begin(), inputs.end());
      },
      "requirements.txt, environment.yml, pyproject.toml, a lock file, or specs such as "
      "torch==2.5.1");
  command
      .add_option("--python-version", options.python_version, "Plan for this Python, such as 3.11")
      ->type_name("X.Y");
  command.add_option("--platform", options.platform, "Plan for this CPU: x86_64 or aarch64")
      ->type_name("CPU");
  command
      .add_option("--as-of", options.as_of, "Leave out what was released after this day or month")
      ->type_name("DATE");
  command.add_flag("--write", options.write, "Save the first repair in the file");
  for (const std::string names : {"-r,--requirement", "-c,--constraint", "-i,--index-url",
                                  "--extra-index-url", "-f,--find-links"}) {
    command
        .add_option_function<std::vector<std::string>>(
            names,
            [&options, names](const std::vector<std::string>& values) {
              for (const std::string& value : values) {
                options.inputs.push_back(names.substr(names.find("--")) + " " + value);
              }
            },
            "As for pip")
        ->allow_extra_args(false);
  }
  command.add_flag("-U,--upgrade")->group("");
  add_environment_options(command, options);
  add_posting_options(command, options);
  add_verdict_options(command, options);
}

void add_pid_option(CLI::App& command, Options& options) {
  command.add_option("--pid", options.request.pid, "Examine this running process")
      ->type_name("N")
      ->check(CLI::PositiveNumber)
      ->excludes("--python");
}

void add_from_option(CLI::App& command, Options& options) {
  CLI::Option& from = *command.add_option("--from", options.from, "Examine this snapshot")
                           ->type_name("SNAPSHOT")
                           ->check(not_empty);
  for (const char* name : {"--python", "--pid", "--apply", "--undo"}) {
    if (CLI::Option* other = command.get_option_no_throw(name)) {
      from.excludes(other);
    }
  }
}

void add_node_options(CLI::App& command, Options& options) {
  CLI::Option& on =
      *command
           .add_option("--on", options.on, "Examine other machines, such as a cluster's GPU nodes")
           ->type_name("ssh:HOST,...|slurm[:OPTIONS]")
           ->check(not_empty);
  for (const char* name : {"--from", "--pid"}) {
    if (CLI::Option* other = command.get_option_no_throw(name)) {
      on.excludes(other);
    }
  }
  command.add_option("--setup", options.setup, "Shell lines to run there first, as the job would")
      ->type_name("LINES")
      ->allow_extra_args(false)
      ->needs(&on);
  command
      .add_option("--timeout", options.timeout, "Give up on a machine after this; 120 by default")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber)
      ->needs(&on);
  // How one gpuwhy starts another, and no part of its contract.
  command.add_flag("--as-node", options.as_node)->group("");
}

CLI::App& add_command(CLI::App& app, Options& options, Options::Command which, const char* name,
                      const char* description) {
  return *app.add_subcommand(name, description)->footer("")->callback([&options, which] {
    options.command = which;
  });
}

void add_repairing_commands(CLI::App& app, Options& options) {
  constexpr const char* kUnsafe = "Also use a repair that is only possible";
  CLI::App& run =
      add_command(app, options, Options::Command::run, "run",
                  "Start a command with its launch repaired: gpuwhy run -- python train.py");
  add_environment_options(run, options);
  run.add_flag("--print", options.print, "Print the change as shell lines, and start nothing");
  run.add_flag("--unsafe-fixes", options.unsafe_fixes, kUnsafe);
  add_ignore_option(run, options);

  CLI::App& fix = add_command(app, options, Options::Command::fix, "fix",
                              "Show, make or take back a lasting repair");
  add_start_up_options(fix, options);
  add_output_options(fix, options);
  fix.add_flag("--apply", options.apply, "Make the change, after asking");
  fix.add_flag("-y,--yes", options.yes, "Do not ask");
  fix.add_flag("--undo", options.undo, "Take back the last change")->excludes("--apply");
  fix.add_flag("--unsafe-fixes", options.unsafe_fixes, kUnsafe);
  add_verdict_options(fix, options);
  add_from_option(fix, options);
}

void add_sharing_commands(CLI::App& app, Options& options) {
  CLI::App& snapshot = add_command(app, options, Options::Command::snapshot, "snapshot",
                                   "Record this machine in a file that is safe to post");
  add_start_up_options(snapshot, options);
  snapshot
      .add_option("-o,--output", options.output,
                  "Write it here. The default is gpuwhy-snapshot.json, or the pipe")
      ->type_name("FILE")
      ->check(not_empty);
  add_hide_option(snapshot, options);
  add_node_options(snapshot, options);

  CLI::App& diff = add_command(app, options, Options::Command::diff, "diff",
                               "Compare two snapshots or environments");
  diff.add_option("A_B", options.inputs,
                  "Each a snapshot, an interpreter or an environment's folder. Without B, the "
                  "current Python")
      ->required()
      ->expected(1, 2);
  diff.add_option("--imports", options.imports, "Compare the start-up of these")
      ->type_name("A,B")
      ->allow_extra_args(false);
  diff.add_flag("--all", options.all_loads, "Also list the differences that change nothing");
  add_output_options(diff, options);
}

void add_observing_commands(CLI::App& app, Options& options) {
  CLI::App& probe =
      add_command(app, options, Options::Command::probe, "probe",
                  "Try the GPU step by step, with the files that the program would use");
  add_start_up_options(probe, options);
  add_output_options(probe, options);
  probe.add_flag("--pool", options.pool, "Take the framework's memory pool first");
  add_verdict_options(probe, options);

  CLI::App& trace =
      add_command(app, options, Options::Command::trace, "trace",
                  "Watch what a command really loads: gpuwhy trace -- python train.py");
  add_environment_options(trace, options);
  add_output_options(trace, options);
  trace.add_option("-o,--output", options.output, "Write the report here, not to standard error")
      ->type_name("FILE")
      ->check(not_empty);
  trace.add_flag("--all-loads", options.all_loads, kAllLoads);
  add_ignore_option(trace, options);
}

bool starts_a_command(const std::vector<std::string>& arguments) {
  return !arguments.empty() && (arguments.front() == "run" || arguments.front() == "trace");
}

// All from "--", or from the first word that is no option of ours, belongs to the command.
std::vector<std::string> take_command_line(std::vector<std::string>& arguments) {
  size_t at = 1;
  while (at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "--") {
    at += words_of_option(arguments[at]);
  }
  at = std::min(at, arguments.size());
  const size_t first = at < arguments.size() && arguments[at] == "--" ? at + 1 : at;
  std::vector<std::string> command(arguments.begin() + static_cast<std::ptrdiff_t>(first),
                                   arguments.end());
  arguments.resize(at);
  return command;
}

// The command may be left out, and may follow flags.
void put_command_first(std::vector<std::string>& arguments) {
  constexpr std::array kCommands{"check", "which", "explain", "plan",     "run",
                                 "fix",   "probe", "trace",   "snapshot", "diff"};
  constexpr std::array kOwnFlags{"-h", "--help", "--version"};

  if (!arguments.empty() && has(kOwnFlags, arguments.front())) {
    return;
  }
  size_t at = 0;
  while (at < arguments.size() && arguments[at].starts_with("--") && arguments[at] != "--") {
    at += words_of_option(arguments[at]);
  }
  if (at < arguments.size() && has(kCommands, arguments[at])) {
    const auto command = arguments.begin() + static_cast<std::ptrdiff_t>(at);
    std::rotate(arguments.begin(), command, command + 1);
  } else {
    arguments.insert(arguments.begin(), "check");
  }
}

Result<Options> validated(Options options) {
  const bool has_imports = !options.imports.empty();
  options.imports = words(join(options.imports, ","), ", ");
  if (has_imports && options.imports.empty()) {
    return failure("--imports names no module");
  }
  for (const std::string& module : options.imports) {
    if (has(split(module, "."), "") || contains(module, "/")) {
      return failure("--imports: \"" + module + "\" is not the name of a module");
    }
  }
  if (!options.hidden.empty() && options.command != Options::Command::snapshot &&
      options.posting == Options::Posting::none) {
    return failure("--hide needs --format markdown or --format html");
  }
  const bool describes_machine =
      has_imports || !options.request.gpu.empty() || !options.request.driver.empty();
  if (options.command == Options::Command::explain && describes_machine &&
      options.request.python.empty() && options.from.empty()) {
    return failure("--imports, --gpu and --driver need --python or --from");
  }
  for (const std::string& ignored : options.ignored) {
    if (rules::find_rule(before(ignored, ":")) == nullptr) {
      return failure("--ignore: \"" + ignored + "\" is not a code. `gpuwhy explain` lists them");
    }
  }
  return options;
}

}  // namespace

int failure_status(std::vector<std::string> arguments) {
  put_command_first(arguments);
  return starts_a_command(arguments) ? int{kOwnFailure} : int{kCouldNotWork};
}

Result<std::variant<Options, Reply>> parse_arguments(std::vector<std::string> arguments) {
  Options options;
  CLI::App app("Says which CUDA libraries a Python program will load, and why it will fail.",
               "gpuwhy");
  app.footer(kFooter);
  app.set_version_flag("--version", "gpuwhy " GPUWHY_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& check = add_command(app, options, Options::Command::check, "check",
                                "Predict the start-up, without running anything");
  add_start_up_options(check, options);
  add_pid_option(check, options);
  add_posting_options(check, options);
  check.add_flag("--all-loads", options.all_loads, kAllLoads);
  add_verdict_options(check, options);

  CLI::App& which = add_command(app, options, Options::Command::which, "which",
                                "Show which copy of a library or of ptxas wins, and why");
  which.add_option("NAME", options.name, "Such as cudnn, libcublas.so.12 or ptxas")->required();
  add_start_up_options(which, options);
  add_pid_option(which, options);
  add_output_options(which, options);

  CLI::App& explain = add_command(app, options, Options::Command::explain, "explain",
                                  "Diagnose a log, explain a code, or list the codes");
  explain.add_option("FILE_OR_CODE", options.name,
                     "A log, - for standard input, or a code such as library-too-old");
  add_environment_options(explain, options);
  add_posting_options(explain, options);
  add_verdict_options(explain, options);

  add_repairing_commands(app, options);
  CLI::App& plan = add_command(app, options, Options::Command::plan, "plan",
                               "Predict before installing, and give the install that works");
  add_plan_options(plan, options);
  for (CLI::App* command : {&check, &which, &explain, &plan}) {
    add_from_option(*command, options);
  }
  add_node_options(check, options);
  add_observing_commands(app, options);
  add_sharing_commands(app, options);

  put_command_first(arguments);
  if (starts_a_command(arguments)) {
    options.command_line = take_command_line(arguments);
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return Reply{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Reply{std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    return failure(std::string(error.what()) + ". See gpuwhy --help");
  }
  return validated(std::move(options));
}

}  // namespace gpuwhy::cli
