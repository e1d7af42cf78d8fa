// IPython removes a cell's indentation and any pasted prompts, and then looks for magics. "%%name"
// on the first line hands the whole cell to a function, which may run it as a cell again. "%name"
// and "!command" take one line, but only where a statement could start or after "name =".
#include "formats/python/magics.hpp"

#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr const char* kComputedImport = "__import__(unknown)";

std::string quoted(std::string_view text) {
  return "'" + replaced(replaced(std::string(text), "\\", "\\\\"), "'", "\\'") + "'";
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, before(text, "\n").size() + 1);
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = first_line(rest);
  rest.remove_prefix(line.size());
  return line;
}

std::string_view take_word(std::string_view& rest) {
  const bool is_quoted = rest.starts_with('"') || rest.starts_with('\'');
  rest.remove_prefix(is_quoted ? 1 : 0);
  const std::string_view word = rest.substr(0, rest.find_first_of(is_quoted ? "'\"" : " \t"));
  rest = trimmed(rest.substr(std::min(word.size() + 1, rest.size())));
  return word;
}

std::string_view indent_of(std::string_view line) {
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool holds_no_code(std::string_view line) {
  return trimmed(line).empty() || trimmed(line).starts_with('#');
}

// IPython fills in "$name" and "{expression}" from Python's variables.
bool is_expanded(std::string_view text) {
  return text.find_first_of("${") != std::string_view::npos;
}

std::string_view without_options(std::string_view arguments, std::string_view take_a_value) {
  while (arguments.starts_with('-')) {
    const std::string_view option = take_word(arguments);
    if (!option.starts_with("--") && option.find_first_of(take_a_value) == option.size() - 1) {
      take_word(arguments);
    }
  }
  return arguments;
}

// Null unless the magic runs Python in the kernel.
const std::string* options_of_python_magic(std::string_view name) {
  static const auto magics = embedded::pairs("data/python.toml", "python_magics");
  const auto* magic = find_where(magics, [&](const auto& each) { return each.first == name; });
  return magic != nullptr ? &magic->second : nullptr;
}

std::string_view without_prompt(std::string_view line) {
  const std::string_view text = line.substr(indent_of(line).size());
  if (text.starts_with("In [") && contains(text, "]: ")) {
    return after(text, "]: ");
  }
  for (const std::string_view prompt : {">>> ", "...: ", "... "}) {
    if (text.starts_with(prompt)) {
      return text.substr(prompt.size());
    }
  }
  return line;
}

std::string without_margin(std::string_view cell) {
  std::string_view from_code = cell;
  while (!from_code.empty() && holds_no_code(first_line(from_code))) {
    take_line(from_code);
  }
  const std::string_view first = first_line(from_code);
  const bool has_prompts = without_prompt(first) != first;
  const std::string_view margin = has_prompts ? "" : indent_of(first);
  std::string text;
  while (!cell.empty()) {
    const std::string_view line = has_prompts ? without_prompt(take_line(cell)) : take_line(cell);
    text += line.substr(line.starts_with(margin) ? margin.size() : 0);
  }
  return text;
}

std::string env_as_python(std::string_view setting) {
  const std::string_view separator = contains(setting, "=") ? "=" : " ";
  if (!contains(setting, separator)) {
    return "pass";
  }
  const std::string_view value = trimmed(after(setting, separator));
  return "import os; os.environ[" + quoted(trimmed(before(setting, separator))) +
         "] = " + (is_expanded(value) ? "unknown" : quoted(value));
}

std::string modules_as_python(std::string_view list) {
  static const auto built_in = embedded::list("data/python.toml", "ipython_extensions");
  std::vector<std::string> modules = words(before(list, "#"), ", \t");
  // "%aimport -name" only stops reloading it.
  std::erase_if(modules,
                [](const std::string& name) { return name[0] == '-' || has(built_in, name); });
  if (is_expanded(list)) {
    return kComputedImport;
  }
  return modules.empty() ? "pass" : "import " + join(modules, ", ");
}

bool starts_python_program(std::string_view command) {
  static const auto commands = embedded::list("data/python.toml", "python_commands");
  return std::ranges::any_of(words(command, ";&|\n"), [](const std::string& simple_command) {
    const std::vector<std::string> parts = words(before(simple_command, "#"));
    const auto is_python = [](const std::string& part) {
      const std::string_view name = base_name(part);
      return part.ends_with(".py") ||
             has(commands, name.substr(0, name.find_last_not_of("0123456789.") + 1));
    };
    const auto program = std::ranges::find_if(parts, [](const std::string& part) {
      return !contains(part, "=") && part != "time" && part != "env" && part != "nohup" &&
             part != "uv" && part != "run";
    });
    return program != parts.end() && is_python(*program) && !has(parts, "pip") &&
           !has(parts, "--version") && !has(parts, "-V");
  });
}

class CellReader {
 public:
  explicit CellReader(int number) : cell_{number} {}

  NotebookCell read(const std::string& source) && {
    const std::string whole_lines = replaced(replaced(source + "\n", "\r\n", "\n"), "\r", "\n");
    std::string_view body = whole_lines;
    if (!take_cell_magics(body)) {
      return std::move(cell_);
    }
    const std::string code = without_margin(body);
    for (std::string_view rest = code; !rest.empty();) {
      const std::string_view text = trimmed(first_line(rest));
      const std::string_view assigned = trimmed(after(text, "="));
      if (holds_no_code(text)) {
        take_line(rest);
        write("\n");
      } else if (text.find_first_of("%!?") == 0 || assigned.find_first_of("%!") == 0 ||
                 is_automagic(code)) {
        take_magic(rest);
      } else {
        python::LineReader reader(rest);
        reader.next();
        write(rest.substr(0, reader.offset()));
        rest.remove_prefix(reader.offset());
      }
    }
    return std::move(cell_);
  }

 private:
  // In a cell of one line, a magic needs no "%".
  static bool is_automagic(std::string_view code) {
    std::string_view rest = trimmed(code.substr(0, kLongestAutomagic));
    const std::string_view name = take_word(rest);
    return (name == "run" || name == "env" || name == "load_ext" || name == "time") &&
           !rest.empty() && rest.find_first_of("=(,") != 0 && !contains(rest, "\n");
  }
  static constexpr size_t kLongestAutomagic = 1000;

  void write(std::string_view python) {
    cell_.python += python;
    line_ += static_cast<int>(std::ranges::count(python, '\n'));
  }

  std::string out_of_sight(std::string why) {
    cell_.unfollowed.push_back({line_, std::move(why)});
    return kComputedImport;
  }

  std::string shell_as_python(std::string_view command) {
    return starts_python_program(command)
               ? out_of_sight("starts Python in another process; check that program by itself")
               : "pass";
  }

  // Returns whether the kernel runs what is left as Python.
  bool take_cell_magics(std::string_view& rest) {
    static const auto text_magics = embedded::list("data/python.toml", "text_magics");
    static const auto shell_magics = embedded::list("data/python.toml", "shell_magics");
    while (!rest.empty()) {
      std::string_view line = trimmed(first_line(rest));
      if (!line.empty() && !line.starts_with("%%")) {
        break;
      }
      take_line(rest);
      const std::string name(line.empty() ? "" : take_word(line).substr(2));
      if (name.empty() || options_of_python_magic(name) != nullptr) {
        // What follows %%timeit's options is its set-up code.
        write(name == "timeit" ? without_options(line, *options_of_python_magic(name)) : "");
        write("\n");
        continue;
      }
      if (has(shell_magics, name == "script" ? std::string(take_word(line)) : name)) {
        write(shell_as_python(rest) + "\n");
      } else if (!has(text_magics, name) && contains(rest, "import")) {
        write(out_of_sight("hands the cell to %%" + name + ", which may not run it in the kernel") +
              "\n");
      }
      return false;
    }
    return true;
  }

  void take_magic(std::string_view& rest) {
    write(indent_of(rest));
    std::string magic;
    std::string line_ends;
    for (bool continued = true; continued && !rest.empty(); line_ends += "\n") {
      magic += trimmed(take_line(rest));
      continued = magic.ends_with('\\');
      if (continued) {
        magic.back() = ' ';
      }
    }
    const std::string_view assigned = trimmed(after(magic, "="));
    const bool is_assigned = magic.find_first_of("%!?") != 0 && assigned.find_first_of("%!") == 0;
    write(magic_as_python(is_assigned ? assigned : trimmed(magic)) + line_ends);
  }

  std::string magic_as_python(std::string_view rest) {
    while (!rest.starts_with('!')) {
      rest.remove_prefix(rest.starts_with('%') ? 1 : 0);
      const std::string_view name = take_word(rest);
      const std::string* options = options_of_python_magic(name);
      if (options == nullptr) {
        return command_as_python(name, rest);
      }
      rest = without_options(rest, *options);
      if (rest.find_first_of("%!") != 0) {
        return rest.empty() ? "pass" : std::string(rest);
      }
    }
    return shell_as_python(rest.substr(rest.starts_with("!!") ? 2 : 1));
  }

  std::string command_as_python(std::string_view name, std::string_view arguments) {
    if (name == "env" || name == "set_env") {
      return env_as_python(arguments);
    }
    if (name == "aimport" || name == "load_ext" || name == "reload_ext") {
      return modules_as_python(arguments);
    }
    if (name == "run") {
      std::string_view script = without_options(arguments, "NbDlsT");
      if (!is_expanded(before(script, " ")) && !has(words(before(arguments, script)), "-m")) {
        cell_.scripts[line_] = take_word(script);
      }
      return kComputedImport;
    }
    return name == "sx" || name == "system" ? shell_as_python(arguments) : "pass";
  }

  NotebookCell cell_;
  int line_ = 1;
};

}  // namespace

NotebookCell read_cell(int number, const std::string& source) {
  return CellReader(number).read(source);
}

}  // namespace gpuwhy
