// Reads data/commands.toml, and parses a command line by it.
#include <CLI/CLI.hpp>

#include "cli/invocation.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::cli {
namespace {

using namespace toml_nodes;

void add_argument(Node file, Node changes, const std::string& key, Command& command) {
  for (const std::string& member : texts(file["group"][key])) {
    add_argument(file, changes, member, command);
  }
  if (const Node entry = file["argument"][key]) {
    command.arguments.push_back({key, texts(entry["flags"]), text(entry["value"]),
                                 changes[key]["help"].value_or(text(entry["help"])),
                                 changes[key]["heading"].value_or(text(entry["heading"])),
                                 entry["required"].value_or(false),
                                 entry["repeats"].value_or(false), text(entry["check"]),
                                 texts(entry["excludes"]), text(entry["needs"])});
  }
}

std::vector<Command> read_commands() {
  const toml::table file = data_table("data/commands.toml");
  std::vector<Command> all;
  for (const Node entry : elements(file["command"])) {
    all.push_back({text(entry["name"]), text(entry["summary"]), texts(entry["examples"])});
    for (const std::string& key : texts(entry["arguments"])) {
      add_argument(Node(&file), entry["change"], key, all.back());
    }
  }
  return all;
}

using Setter = std::function<void(const std::string&)>;
using Destination = std::variant<bool*, int*, std::string*, std::vector<std::string>*, Setter>;

// Where each argument's value goes. Any other is a line for plan, as in a requirements file.
Table<Destination> destinations_in(Options& options) {
  const Setter format = [&](const std::string& name) {
    using enum Options::Posting;
    options.json = name == "json";
    options.posting = name == "markdown" ? markdown : (name == "html" ? html : none);
  };
  const Setter input = [&](const std::string& value) { options.inputs.push_back(value); };
  inventory::Request& request = options.request;
  return {{"script", &request.program},
          {"name", &options.name},
          {"log", &options.name},
          {"shell", &options.name},
          {"a", input},
          {"b", input},
          {"python", &request.python},
          {"imports", &options.imports},
          {"gpu", &request.gpu},
          {"driver", &request.driver},
          {"pid", &request.pid},
          {"from", &options.from},
          {"on", &options.on},
          {"setup", &options.setup},
          {"timeout", &options.timeout},
          {"verify", &options.verify},
          {"json", &options.json},
          {"format", format},
          {"shareable_format", format},
          {"hide", &options.hidden},
          {"all_loads", &options.all_loads},
          {"all", &options.all_loads},
          {"ignore", &options.ignored},
          {"fail_on",
           Setter([&](const std::string& level) { options.fail_on_warning = level == "warning"; })},
          {"output", &options.output},
          {"print", &options.print},
          {"unsafe_fixes", &options.unsafe_fixes},
          {"apply", &options.apply},
          {"yes", &options.yes},
          {"undo", &options.undo},
          {"online", &options.online},
          {"write", &options.write},
          {"project", input},
          {"entry_script", &request.program},
          {"env", &options.environment},
          {"extra", &options.extras},
          {"refresh", &options.refresh},
          {"trust_indexes", &options.trust_indexes},
          {"python_version", &options.python_version},
          {"platform", &options.platform},
          {"as_of", &options.as_of},
          {"dry_run", &options.dry_run},
          {"toolkit", &options.toolkit_only},
          {"pool", &options.pool},
          {"test_record", &options.record_to},
          {"test_replay", &options.replay_from},
          {"for_python", &options.for_python},
          {"as_node", &options.as_node}};
}

CLI::Option* add_option(CLI::App& app, const Argument& argument,
                        const Table<Destination>& destinations, Options& options) {
  const std::string names =
      argument.flags.empty()
          ? (argument.key == "shell" ? "SHELL" : std::string(before(argument.value, "|")))
          : join(argument.flags, ",");
  if (const auto found = destinations.find(argument.key); found != destinations.end()) {
    return std::visit(
        [&]<typename Place>(const Place& place) {
          if constexpr (std::is_same_v<Place, bool*>) {
            return app.add_flag(names, *place);
          } else if constexpr (std::is_same_v<Place, Setter>) {
            return app.add_option_function<std::string>(names, place);
          } else {
            return app.add_option(names, *place)->allow_extra_args(false);
          }
        },
        found->second);
  }
  const auto take = [&](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      options.inputs.push_back(argument.flags.empty() ? value
                                                      : argument.flags.back() + " " + value);
    }
  };
  return argument.value.empty() ? app.add_flag(names)
                                : app.add_option_function<std::vector<std::string>>(names, take)
                                      ->allow_extra_args(argument.repeats);
}

// Empty where the value passes.
std::string complaint_about_value(const Argument& argument, const std::string& value) {
  if (argument.check == "positive") {
    return parse_integer(value).value_or(0) > 0 ? "" : "\"" + value + "\" is not a positive number";
  }
  if (argument.check == "choice") {
    return has(split(argument.value, "|"), value) ? ""
                                                  : "\"" + value + "\" is not " + argument.value;
  }
  return argument.check == "not_empty" && value.empty() ? "the value is empty" : "";
}

void define(CLI::App& app, const Command& command, Options& options) {
  app.set_help_flag();
  const Table<Destination> destinations = destinations_in(options);
  for (const Argument& argument : command.arguments) {
    CLI::Option* option =
        add_option(app, argument, destinations, options)->required(argument.required);
    option->check([&](const std::string& value) { return complaint_about_value(argument, value); });
    option->delimiter(argument.key == "ignore" ? ',' : '\0');
    for (const std::string& name : argument.excludes) {
      if (command.flag(name) != nullptr) {
        option->excludes(name);
      }
    }
    if (!argument.needs.empty()) {
      option->needs(argument.needs);
    }
  }
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> all = read_commands();
  return all;
}

Result<Options> read_flags(const Invocation& invocation) {
  const Command& command = *invocation.command;
  Options options;
  options.command = static_cast<Options::Command>(&command - commands().data());
  options.command_line = invocation.command_line;
  CLI::App app;
  define(app, command, options);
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
