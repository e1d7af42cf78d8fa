#include "cli/definition.hpp"

#include <CLI/CLI.hpp>

#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

constexpr const char* kArguments = "Arguments";
constexpr const char* kOwn = "Flags";
constexpr const char* kExamined = "What to examine";
constexpr const char* kReport = "The report";
// No part of gpuwhy's contract.
constexpr const char* kHidden = "";

std::string not_empty(const std::string& value) {
  return value.empty() ? "the value is empty" : "";
}

std::string positive(const std::string& value) {
  return parse_integer(value).value_or(0) > 0 ? "" : "\"" + value + "\" is not a positive number";
}

// Adds a command's arguments, each under the heading that was named last.
class Flags {
 public:
  Flags(CLI::App& app, Options& into) : options(into), app_(app) { app_.set_help_flag(); }

  Flags& under(const char* heading) {
    app_.option_defaults()->group(heading);
    return *this;
  }

  CLI::Option* add(const std::string& names, bool& value, const char* help) {
    return app_.add_flag(names, value, help);
  }

  // The name of the value also decides what the shells offer for it: see completion.cpp.
  template <typename Value>
  CLI::Option* add(const std::string& names, const char* value_name, Value& value,
                   const char* help) {
    return app_.add_option(names, value, help)->type_name(value_name)->allow_extra_args(false);
  }

  CLI::Option* add_choice(const std::string& name, const std::string& choices, const char* help,
                          const std::function<void(const std::string&)>& choose) {
    return app_.add_option_function<std::string>(name, choose, help)
        ->type_name(choices)
        ->check([choices](const std::string& value) {
          return has(split(choices, "|"), value) ? "" : "\"" + value + "\" is not " + choices;
        });
  }

  CLI::Option* add_input(const char* name, const char* help) {
    const auto take = [&inputs = options.inputs](const std::string& value) {
      inputs.push_back(value);
    };
    return app_.add_option_function<std::string>(name, take, help)->type_name(name);
  }

  // Its values join `options.inputs`, each after `lead`.
  CLI::Option* add_inputs(const std::string& names, const char* value_name, const std::string& lead,
                          const char* help) {
    const auto take = [&inputs = options.inputs, lead](const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        inputs.push_back(lead + value);
      }
    };
    return app_.add_option_function<std::vector<std::string>>(names, take, help)
        ->type_name(value_name)
        ->allow_extra_args(lead.empty());
  }

  void exclude(CLI::Option* option, std::initializer_list<const char*> others) {
    for (const char* name : others) {
      if (CLI::Option* other = app_.get_option_no_throw(name)) {
        option->excludes(other);
      }
    }
  }

  void describe(const char* name, const char* help) { app_.get_option(name)->description(help); }
  void accept(const char* names) { app_.add_flag(names)->group(kHidden); }

  Options& options;

 private:
  CLI::App& app_;
};

void add_script(Flags& flags) {
  flags.under(kArguments)
      .add("SCRIPT", "SCRIPT", flags.options.request.program,
           "A .py or .ipynb file. Without it or --imports, every installed framework")
      ->check(not_empty);
}

void add_environment(Flags& flags) {
  inventory::Request& request = flags.options.request;
  flags.under(kExamined);
  flags
      .add("--python", "PATH", request.python,
           "An interpreter or an environment's directory, in place of the python on PATH")
      ->check(not_empty);
  flags.add("--imports", "MODULES", flags.options.imports,
            "Import these in order, such as jax,torch, then start each on the GPU");
  flags.add("--gpu", "GPU", request.gpu, "Assume this GPU, such as A100, \"RTX 4090\" or 8.9");
  flags.add("--driver", "VERSION", request.driver, "Assume this driver, such as 535.183.01");
  flags.under(kHidden);
  flags.add("--test-record", "FILE", flags.options.record_to, "");
  flags.add("--test-replay", "FILE", flags.options.replay_from, "");
}

void add_pid(Flags& flags) {
  flags.under(kExamined)
      .add("--pid", "N", flags.options.request.pid, "A running Python, such as a notebook's kernel")
      ->check(positive)
      ->excludes("--python");
  flags.under(kHidden).add("--for-python", flags.options.for_python, "");
}

void add_from(Flags& flags) {
  flags.exclude(flags.under(kExamined)
                    .add("--from", "SNAPSHOT", flags.options.from,
                         "A file from gpuwhy snapshot, in place of this machine")
                    ->check(not_empty),
                {"--python", "--pid", "--apply", "--undo"});
}

void add_nodes(Flags& flags) {
  Options& options = flags.options;
  CLI::Option* on = flags.under(kExamined)
                        .add("--on", "ssh:HOST,...|slurm[:OPTIONS]", options.on,
                             "Other machines, such as a cluster's GPU nodes")
                        ->check(not_empty);
  flags.exclude(on, {"--from", "--pid"});
  flags
      .add("--setup", "LINES", options.setup,
           "With --on: shell lines to run there first, such as 'module load cuda'")
      ->needs(on);
  flags
      .add("--timeout", "SECONDS", options.timeout,
           "With --on: how long a machine may take; 120 by default")
      ->check(positive)
      ->needs(on);
  flags.under(kHidden).add("--as-node", options.as_node, "");
}

void add_hide(Flags& flags) {
  flags
      .add("--hide", "WORD", flags.options.hidden,
           "Also redact this word from the snapshot, Markdown or HTML")
      ->check(not_empty);
}

enum class Forms { plain, also_to_post };

void add_forms(Flags& flags, Forms forms) {
  Options& options = flags.options;
  const auto choose = [&options](const std::string& format) {
    using enum Options::Posting;
    options.json = format == "json";
    options.posting = format == "markdown" ? markdown : (format == "html" ? html : none);
  };
  flags.under(kReport).add("--json", options.json, "Short for --format json");
  if (forms == Forms::plain) {
    flags.add_choice("--format", "text|json", "The output format", choose);
    return;
  }
  flags.add_choice("--format", "text|json|markdown|html",
                   "The output format. Markdown and HTML are for sharing, and redact private names",
                   choose);
  add_hide(flags);
}

void add_ignore(Flags& flags) {
  flags.add("--ignore", "CODE[:SUBJECT]", flags.options.ignored, "Leave out these findings")
      ->delimiter(',');
}

void add_verdict(Flags& flags) {
  add_ignore(flags.under(kReport));
  flags.add_choice("--fail-on", "error|warning", "The lowest severity that gives exit status 1",
                   [&options = flags.options](const std::string& level) {
                     options.fail_on_warning = level == "warning";
                   });
}

void add_all_loads(Flags& flags) {
  flags.add("--all-loads", flags.options.all_loads,
            "List every library that loads, not only NVIDIA's");
}

void add_unsafe_fixes(Flags& flags) {
  flags.add(
      "--unsafe-fixes", flags.options.unsafe_fixes,
      "Also use a repair that may not work, such as one that mixes two major versions of CUDA");
}

void define_check(Flags& flags) {
  add_script(flags);
  add_environment(flags);
  add_pid(flags);
  add_from(flags);
  add_nodes(flags);
  add_forms(flags, Forms::also_to_post);
  add_all_loads(flags);
  add_verdict(flags);
}

void define_which(Flags& flags) {
  flags.under(kArguments)
      .add("NAME", "NAME", flags.options.name, "Such as cudnn, libcublas.so.12 or ptxas")
      ->required();
  add_script(flags);
  add_environment(flags);
  add_pid(flags);
  add_from(flags);
  add_forms(flags, Forms::plain);
}

void define_explain(Flags& flags) {
  flags.under(kArguments)
      .add("FILE", "FILE|CODE", flags.options.name,
           "A log, - to paste one, or a code. Without it a pipe is read, or the codes are listed");
  add_environment(flags);
  flags.describe("--python", "Also look in this environment, to find the file at fault");
  add_from(flags);
  add_forms(flags, Forms::also_to_post);
  add_verdict(flags);
}

void define_run(Flags& flags) {
  flags.under(kOwn).add("--print", flags.options.print,
                        "Print the change as shell lines, and start nothing");
  add_unsafe_fixes(flags);
  add_ignore(flags);
  add_environment(flags);
  flags.describe("--python",
                 "The Python that the command will use, if its command line does not show it");
}

void define_fix(Flags& flags) {
  Options& options = flags.options;
  add_script(flags);
  flags.under(kOwn).add("--apply", options.apply,
                        "Make the change, after asking. Without this, nothing is changed");
  flags.add("-y,--yes", options.yes, "Do not ask");
  flags.add("--undo", options.undo, "Revert the last repair")->excludes("--apply");
  add_unsafe_fixes(flags);
  add_environment(flags);
  add_from(flags);
  add_forms(flags, Forms::plain);
  add_verdict(flags);
}

void define_plan(Flags& flags) {
  Options& options = flags.options;
  flags.under(kArguments)
      .add_inputs("FILE", "FILE|SPEC", "",
                  "requirements.txt, environment.yml, pyproject.toml, a lock file, or specs such "
                  "as torch==2.5.1");
  flags.under(kOwn).add("--write", options.write, "Save the first repair in the file");
  flags.add("--python-version", "X.Y", options.python_version,
            "Plan for this Python, such as 3.11");
  flags.add("--platform", "x86_64|aarch64", options.platform, "Plan for this CPU");
  flags.add("--as-of", "DATE", options.as_of,
            "Leave out what was released after this day or month, such as 2024-07");
  for (const std::string names : {"-r,--requirement", "-c,--constraint", "-i,--index-url",
                                  "--extra-index-url", "-f,--find-links"}) {
    const bool is_file = names.starts_with("-r") || names.starts_with("-c");
    flags.add_inputs(names, is_file ? "FILE" : "URL", names.substr(names.find("--")) + " ",
                     "As for pip");
  }
  flags.accept("-U,--upgrade");
  add_environment(flags);
  flags.describe("--python", "Plan for the version of this interpreter or environment");
  add_from(flags);
  add_forms(flags, Forms::also_to_post);
  add_verdict(flags);
}

void define_probe(Flags& flags) {
  add_script(flags);
  flags.under(kOwn).add("--pool", flags.options.pool,
                        "First allocate the memory that the framework would preallocate");
  add_environment(flags);
  add_forms(flags, Forms::plain);
  add_verdict(flags);
}

void define_trace(Flags& flags) {
  add_environment(flags);
  flags.describe("--python",
                 "The Python that the command will use, if its command line does not show it");
  add_forms(flags, Forms::plain);
  flags
      .add("-o,--output", "FILE", flags.options.output,
           "Write the report here, not to standard error")
      ->check(not_empty);
  add_all_loads(flags);
  add_ignore(flags);
}

void define_snapshot(Flags& flags) {
  add_script(flags);
  flags.under(kOwn)
      .add("-o,--output", "FILE", flags.options.output,
           "Write it here. The default is gpuwhy-snapshot.json, or standard output if redirected")
      ->check(not_empty);
  add_hide(flags);
  add_environment(flags);
  add_nodes(flags);
}

void define_diff(Flags& flags) {
  flags.under(kArguments)
      .add_input("A", "A snapshot, an interpreter or an environment's directory")
      ->required();
  flags.add_input("B", "The other side. The default is the python on PATH");
  flags.under(kOwn).add("--imports", "MODULES", flags.options.imports,
                        "Compare the start-up of these, such as jax,torch");
  flags.add("--all", flags.options.all_loads, "Also list the differences that change nothing");
  add_forms(flags, Forms::plain);
}

void define_completions(Flags& flags) {
  flags.under(kArguments)
      .add_choice("SHELL", "bash|zsh|fish", "Your shell",
                  [&options = flags.options](const std::string& shell) { options.name = shell; })
      ->required();
}

struct Definition {
  Options::Command which;
  void (*define)(Flags&);
  Command command;
};

const std::vector<Definition>& definitions() {
  using enum Options::Command;
  static const std::vector<Definition> all{
      {check,
       define_check,
       {"check",
        "Predict a program's start-up on the GPU, without running it",
        {"gpuwhy train.py", "gpuwhy --imports jax,torch --gpu A100 --driver 535.183.01",
         "gpuwhy train.py --on slurm --format markdown"}}},
      {explain,
       define_explain,
       {"explain",
        "Find the cause of a failure in its log, or explain a code",
        {"gpuwhy explain job.out", "python train.py 2>&1 | gpuwhy explain --python .venv",
         "gpuwhy explain library-too-old"}}},
      {which,
       define_which,
       {"which",
        "Show which copy of a library or of ptxas is used, and why",
        {"gpuwhy which cudnn train.py"}}},
      {run,
       define_run,
       {"run",
        "Start a command with repaired environment variables; change no file",
        {"gpuwhy run -- python train.py", "gpuwhy run --print -- python train.py"}}},
      {fix,
       define_fix,
       {"fix",
        "Show, apply or undo a permanent repair of the environment",
        {"gpuwhy fix train.py", "gpuwhy fix train.py --apply", "gpuwhy fix --undo"}}},
      {plan,
       define_plan,
       {"plan",
        "Predict before installing, and give the install that works",
        {"gpuwhy plan requirements.txt", "gpuwhy plan jax torch --gpu V100 --driver 535.183.01"}}},
      {probe,
       define_probe,
       {"probe",
        "Try the GPU step by step, with the files that the program would use",
        {"gpuwhy probe --imports jax"}}},
      {trace,
       define_trace,
       {"trace",
        "Run a command, and watch what it really loads",
        {"gpuwhy trace -- python train.py"}}},
      {snapshot,
       define_snapshot,
       {"snapshot",
        "Record this machine in a file that is safe to post",
        {"gpuwhy snapshot train.py -o today.json", "gpuwhy --from today.json"}}},
      {diff,
       define_diff,
       {"diff", "Compare two snapshots or environments", {"gpuwhy diff yesterday.json"}}},
      {completions,
       define_completions,
       {"completions",
        "Print the script that makes Tab complete gpuwhy in a shell",
        {"eval \"$(gpuwhy completions bash)\""}}},
  };
  return all;
}

Command described(const Definition& definition) {
  CLI::App app;
  Options unused;
  Flags flags(app, unused);
  definition.define(flags);
  Command command = definition.command;
  for (const CLI::Option* option : app.get_options()) {
    Argument& argument = command.arguments.emplace_back(
        Argument{.value = option->get_items_expected_max() > 0 ? option->get_type_name() : "",
                 .help = option->get_description(),
                 .heading = option->get_group(),
                 .required = option->get_required(),
                 .repeats = option->get_items_expected_max() > 1});
    for (const std::string& name : option->get_snames()) {
      argument.flags.push_back("-" + name);
    }
    for (const std::string& name : option->get_lnames()) {
      argument.flags.push_back("--" + name);
    }
  }
  return command;
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> found;
    std::ranges::transform(definitions(), std::back_inserter(found), described);
    return found;
  }();
  return all;
}

Result<Options> read_flags(const Invocation& invocation) {
  const Command& command = *invocation.command;
  const Definition& definition = *find_where(
      definitions(), [&](const Definition& each) { return each.command.name == command.name; });
  Options options;
  options.command = definition.which;
  options.command_line = invocation.command_line;
  CLI::App app;
  Flags flags(app, options);
  definition.define(flags);
  const auto refusal = [&](const std::string& cause) {
    return failure(cause + ". See gpuwhy " + (invocation.is_implied ? "" : command.name + " ") +
                   "--help");
  };
  try {
    app.parse(std::vector(invocation.words.rbegin(), invocation.words.rend()));
  } catch (const CLI::ExtrasError&) {
    std::vector<std::string> extras = app.remaining();
    std::erase(extras, "--");
    return refusal(complaint_about(extras.empty() ? "--" : extras.front(), invocation));
  } catch (const CLI::RequiredError&) {
    return refusal(command.name + " needs " + command.arguments.front().value +
                   ", as in: " + command.examples.front());
  } catch (const CLI::ParseError& error) {
    return refusal(lacks_value(invocation.words) ? invocation.words.back() + " needs a value"
                                                 : error.what());
  }
  return options;
}

}  // namespace gpuwhy::cli
