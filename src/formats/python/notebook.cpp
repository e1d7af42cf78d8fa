#include "formats/python/notebook.hpp"

#include <nlohmann/json.hpp>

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

}  // namespace

Result<Notebook> parse_notebook(std::string_view text) {
  return read_json<Notebook>(text, [](const Json& json) -> Result<Notebook> {
    Notebook notebook;
    int number = 0;
    for (const Json& cell : json.at("cells")) {
      ++number;
      const Json& type = cell.at("cell_type");
      if (type == "code") {
        notebook.cells.push_back(read_cell(number, joined(cell.at("source"), "")));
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
