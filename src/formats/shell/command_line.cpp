#include "formats/shell/command_line.hpp"

#include <array>

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

CommandLine from(const CommandLine& words, size_t first) {
  return {words.begin() + static_cast<std::ptrdiff_t>(std::min(first, words.size())), words.end()};
}

std::string word_at(const CommandLine& words, size_t index) {
  return index < words.size() ? words[index] : "";
}

// Short options may be combined, as in "-uBm module". Returns the index of the next word.
size_t read_short_options(const CommandLine& arguments, size_t at, PythonCall& call) {
  const std::string& word = arguments[at];
  for (size_t index = 1; index < word.size(); ++index) {
    const char letter = word[index];
    call.ignores_variables = call.ignores_variables || letter == 'E' || letter == 'I';
    call.skips_user_site = call.skips_user_site || letter == 's' || letter == 'I';
    call.has_safe_path = call.has_safe_path || letter == 'P' || letter == 'I';
    if (contains("cmWX", std::string(1, letter))) {
      const bool is_joined = index + 1 < word.size();
      const std::string value = is_joined ? word.substr(index + 1) : word_at(arguments, at + 1);
      call.module = letter == 'm' ? value : "";
      call.code = letter == 'c' ? std::optional(value) : std::nullopt;
      return at + (is_joined ? 1 : 2);
    }
  }
  return at + 1;
}

bool is_switch_of_manager(const std::string& option) {
  static const auto with_value = embedded::list("data/tools.toml", "manager_exclusions");
  static const auto switches = embedded::list("data/tools.toml", "manager_switches");
  return has(switches, option) || option.starts_with("--all-") ||
         (option.starts_with("--no-") && !has(with_value, option));
}

void read_manager_option(const std::string& option, const std::string& value, ManagedCall& call) {
  if (has(std::array{"--project", "--directory", "--manifest-path", "-C", "-P"}, option)) {
    call.directory = value.ends_with(".toml") ? parent_of(value) : value;
    call.enters_directory = option == "--directory" || option == "-C";
  } else if (option == "-r" || option == "--root-prefix") {
    call.root = value;
  } else if (option == (call.manager == "pixi" ? "-e" : "-n") || option == "--name" ||
             option == "--environment") {
    call.environment = value;
  } else if (option == "--prefix" || (option == "-p" && call.manager != "uv")) {
    call.prefix = value;
  }
}

}  // namespace

bool names_python(std::string_view program) {
  const std::string_view name = base_name(program);
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.t", 6) == std::string_view::npos;
}

PythonCall parse_python_call(const CommandLine& arguments) {
  PythonCall call;
  size_t at = 0;
  while (at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "-" &&
         call.module.empty() && !call.code) {
    at = arguments[at].starts_with("--") ? at + (arguments[at] == "--check-hash-based-pycs" ? 2 : 1)
                                         : read_short_options(arguments, at, call);
  }
  if (call.module.empty() && !call.code && word_at(arguments, at) != "-") {
    call.script = word_at(arguments, at++);
  }
  call.arguments = from(arguments, at);
  return call;
}

std::optional<PythonCall> call_behind_launcher(const std::string& launcher,
                                               const CommandLine& arguments) {
  static const auto launchers = embedded::list("data/tools.toml", "launchers");
  if (!has(launchers, launcher) &&
      (launcher != "accelerate" || word_at(arguments, 0) != "launch")) {
    return std::nullopt;
  }
  // They have too many options to list, so the program is recognised by its form.
  const auto module = std::ranges::find_if(
      arguments, [](const std::string& each) { return each == "-m" || each == "--module"; });
  const auto script = std::ranges::find_if(arguments, [](const std::string& each) {
    return each.ends_with(".py") && !each.starts_with('-');
  });
  PythonCall call;
  if (module < script) {
    const auto name = std::adjacent_find(
        module, arguments.end(), [](const std::string& previous, const std::string& each) {
          return !each.starts_with('-') &&
                 (!previous.starts_with("--") || previous == "--module" || contains(previous, "="));
        });
    call.module = name != arguments.end() ? *(name + 1) : "";
  } else if (script != arguments.end()) {
    call.script = *script;
  }
  return call;
}

CommandLine strip_wrappers(CommandLine& command) {
  static const auto wrappers = embedded::list("data/tools.toml", "wrappers");
  CommandLine settings;
  while (!command.empty() && has(wrappers, base_name(command.front()))) {
    // Their options and values start with a dash or a digit; a program does not.
    const auto program =
        std::find_if(command.begin() + 1, command.end(), [](const std::string& each) {
          return each.find_first_of("-0123456789") != 0 && !contains(each, "=");
        });
    std::copy_if(
        command.begin() + 1, program, std::back_inserter(settings),
        [](const std::string& each) { return !each.starts_with('-') && contains(each, "="); });
    if (base_name(command.front()) == "env" &&
        std::find(command.begin(), program, "-i") != program) {
      settings.emplace_back("PATH=");
    }
    command.erase(command.begin(), program);
  }
  return settings;
}

std::optional<ManagedCall> parse_managed_call(const CommandLine& command) {
  static const auto managers = embedded::list("data/tools.toml", "managers");
  ManagedCall call{std::string(base_name(word_at(command, 0)))};
  if (!has(managers, call.manager)) {
    return std::nullopt;
  }
  bool runs = false;
  CommandLine switches;
  size_t at = 1;
  for (; at < command.size() && command[at] != "--"; ++at) {
    const std::string& word = command[at];
    if (!word.starts_with('-')) {
      if (runs || word != "run") {
        break;
      }
      runs = true;
    } else if (is_switch_of_manager(word)) {
      switches.push_back(word);
    } else {
      const size_t length = word.starts_with("--") ? before(word, "=").size() : 2;
      const std::string joined =
          word.substr(std::min(length + (contains(word, "=") ? 1 : 0), word.size()));
      read_manager_option(word.substr(0, length),
                          word.size() > length ? joined : word_at(command, ++at), call);
    }
  }
  call.command = from(command, word_at(command, at) == "--" ? at + 1 : at);
  call.uses_active = has(switches, "--active");
  call.starts_afresh = has(switches, "--isolated") || has(switches, "--clean-env");
  if (has(switches, "-m") || has(switches, "--module")) {
    call.command.insert(call.command.begin(), {"python", "-m"});
  } else if (call.manager == "uv" && word_at(call.command, 0).ends_with(".py")) {
    call.command.insert(call.command.begin(), "python");
  }
  return runs ? std::optional(call) : std::nullopt;
}

}  // namespace gpuwhy
