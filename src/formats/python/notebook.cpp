#include "formats/python/notebook.hpp"

#include <array>

#include <nlohmann/json.hpp>

#include "formats/python/tokens.hpp"
#include "util/json_text.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy {
namespace {

using Json = nlohmann::json;

template <typename Value, typename Reader>
Result<Value> read_json(std::string_view bytes, Reader reader) {
  const std::string text = with_plain_numbers(to_utf8(std::string(bytes)));
  if (json_is_deeper_than(text, limits::kJsonDepth)) {
    return failure("it is nested over " + std::to_string(limits::kJsonDepth) + " deep");
  }
  try {
    return reader(Json::parse(text));
  } catch (const Json::exception& error) {
    return failure(std::string(before(after(error.what(), "] "), "; last read")));
  }
}

// Text is stored as one string or as a list of them.
std::string joined(const Json& text, const char* separator) {
  return text.is_array() ? join(text.get<std::vector<std::string>>(), separator)
                         : text.get<std::string>();
}

std::string text_of_output(const Json& output) {
  if (output.contains("ename")) {
    const std::string traceback = joined(output.value("traceback", Json("")), "\n");
    return (traceback.empty() ? output.value("ename", "") + ": " + output.value("evalue", "")
                              : traceback) +
           "\n";
  }
  return output.contains("data") ? joined(output["data"].value("text/plain", Json("")), "") + "\n"
                                 : joined(output.value("text", Json("")), "");
}

std::string quoted(std::string_view text) {
  return "'" + replaced(replaced(std::string(text), "\\", "\\\\"), "'", "\\'") + "'";
}

std::string magic_as_python(std::string_view magic) {
  if (!magic.starts_with("%env ") && !magic.starts_with("%set_env ")) {
    return "pass";
  }
  const std::string_view setting = trimmed(after(magic, " "));
  const std::string_view separator = contains(setting, "=") ? "=" : " ";
  if (!contains(setting, separator)) {
    return "pass";
  }
  const std::string_view value = trimmed(after(setting, separator));
  // IPython expands these from Python's variables.
  const bool literal = value.find_first_of("${") == std::string_view::npos;
  return "import os; os.environ[" + quoted(trimmed(before(setting, separator))) +
         "] = " + (literal ? quoted(value) : "unknown");
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, before(text, "\n").size() + 1);
}

// Each of these takes one statement off `rest`, and returns as many lines of Python.
std::string take_magic(std::string_view& rest) {
  std::string python = std::string(rest.substr(0, rest.find_first_not_of(" \t"))) +
                       magic_as_python(trimmed(first_line(rest)));
  for (bool continued = true; continued && !rest.empty(); python += "\n") {
    continued = trimmed(first_line(rest)).ends_with('\\');
    rest.remove_prefix(first_line(rest).size());
  }
  return python;
}

std::string_view take_python(std::string_view& rest) {
  python::LineReader reader(rest);
  reader.next();
  const std::string_view statement = rest.substr(0, reader.offset());
  rest.remove_prefix(statement.size());
  return statement;
}

std::string cell_as_python(const std::string& source) {
  constexpr std::array kRunsPython{"%%time", "%%capture", "%%timeit", "%%prun"};
  const std::string_view first_word = before(before(trimmed(source), "\n"), " ");
  if (first_word.starts_with("%%") && !has(kRunsPython, trimmed(first_word))) {
    return "";
  }
  std::string python;
  const std::string whole_lines = replaced(replaced(source + "\n", "\r\n", "\n"), "\r", "\n");
  for (std::string_view rest = whole_lines; !rest.empty();) {
    const std::string_view text = trimmed(first_line(rest));
    const std::string_view assigned = trimmed(after(text, "="));
    if (text.empty() || text.starts_with('#')) {
      python += "\n";
      rest.remove_prefix(first_line(rest).size());
    } else if (text.starts_with('%') || text.starts_with('!') || assigned.starts_with('!') ||
               assigned.starts_with('%')) {
      python += take_magic(rest);
    } else {
      python += take_python(rest);
    }
  }
  return python;
}

}  // namespace

Result<Notebook> parse_notebook(std::string_view text) {
  return read_json<Notebook>(text, [](const Json& json) -> Result<Notebook> {
    Notebook notebook;
    int number = 0;
    for (const Json& cell : json.at("cells")) {
      ++number;
      const Json& type = cell.at("cell_type");
      if (type == "code") {
        notebook.cells.push_back({number, cell_as_python(joined(cell.at("source"), ""))});
      } else if (type != "markdown" && type != "raw") {
        return failure("the type of cell " + std::to_string(number) +
                       " is not code, markdown or raw");
      }
    }
    notebook.kernel = json.value(Json::json_pointer("/metadata/kernelspec/name"), "");
    return notebook;
  });
}

Result<std::vector<CellOutput>> parse_notebook_outputs(std::string_view text) {
  return read_json<std::vector<CellOutput>>(text, [](const Json& json) {
    std::vector<CellOutput> cells;
    for (const Json& cell : json.at("cells")) {
      cells.push_back({static_cast<int>(cells.size()) + 1, ""});
      for (const Json& output : cell.value("outputs", Json::array())) {
        cells.back().text += text_of_output(output);
      }
    }
    return cells;
  });
}

Result<KernelSpec> parse_kernel_spec(std::string_view text, const Variables& outer) {
  return read_json<KernelSpec>(text, [&](const Json& json) {
    KernelSpec spec{json.at("argv").at(0), {}};
    for (auto [name, value] : json.value("env", std::map<std::string, std::string>())) {
      for (const auto& [outer_name, outer_value] : outer) {
        value = replaced(value, "${" + outer_name + "}", outer_value);
        value = replaced(value + ":", "$" + outer_name + ":", outer_value + ":");
        value.pop_back();
      }
      spec.variables[name] = value;
    }
    return spec;
  });
}

}  // namespace gpuwhy
