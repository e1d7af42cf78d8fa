#include "formats/python/lazy_names.hpp"

#include <algorithm>
#include <optional>

namespace gpuwhy::python {
namespace {

bool is_for_type_checkers(Tokens line) {
  return line[0].is("if") && !starts_with(skip(line, 1), "not") &&
         std::ranges::any_of(line, [](const Token& token) {
           return token.kind == Token::Kind::name && token.text.ends_with("TYPE_CHECKING");
         });
}

void add_from_import(Tokens line, LazyNames& lazy) {
  const size_t keyword = find_outside_brackets(line, "import");
  const std::string module = spelled(skip(line.first(keyword), 1));
  const Tokens names = skip(line, keyword + 1);
  for (const Tokens part :
       split_outside_brackets(starts_with(names, "(") ? inside_brackets(names) : names, ",")) {
    if (starts_with(part, "*")) {
      lazy.starred.push_back(module);
    } else if (!part.empty()) {
      lazy.origins[std::string(part.back().text)] = {module, std::string(part[0].text)};
    }
  }
}

// Hugging Face's table: a submodule's name, then a list of the names that it holds.
void add_from_table(Tokens line, LazyNames& listed) {
  std::string module;
  for (size_t index = 1; index + 1 < line.size(); ++index) {
    if (line[index].kind != Token::Kind::string) {
      continue;
    }
    if (line[index + 1].is(":") || (index == 2 && line[1].is("["))) {
      module = "." + line[index].string_value();
    } else if (!module.empty()) {
      listed.origins[line[index].string_value()] = {module, line[index].string_value()};
    }
  }
}

}  // namespace

bool makes_module_lazy(Tokens line) {
  constexpr size_t kTarget = 6;  // sys . modules [ __name__ ]
  if (line.size() > kTarget && line[2].is("modules") && line[4].is("__name__")) {
    return line[kTarget].is("=");
  }
  return starts_with(skip(line, line[0].is("def") || line[0].is("(") ? 1 : 0), "__getattr__");
}

LazyNames read_lazy_names(std::string_view source, bool is_stub) {
  LazyNames lazy;
  LazyNames eager;
  LazyNames listed;
  std::optional<int> checked_block;  // The indentation of the header of the block that we are in.
  std::optional<int> definition;
  for (LineReader reader(source); reader.next();) {
    const Tokens line = reader.tokens();
    for (std::optional<int>* block : {&checked_block, &definition}) {
      if (reader.indent() <= block->value_or(-1)) {
        block->reset();
      }
    }
    if (definition) {
      continue;
    }
    const bool runs = !is_stub && !checked_block;
    const bool defines = line[0].is("def") || line[0].is("class");
    if (defines) {
      definition = reader.indent();
    }
    if (line[0].is("from")) {
      add_from_import(line, runs ? eager : lazy);
    } else if (line[0].is("_import_structure")) {
      add_from_table(line, listed);
    } else if (runs && is_for_type_checkers(line)) {
      checked_block = reader.indent();
    } else if (runs && line.size() > 1 && (defines || line[1].is("=") || line[1].is(":"))) {
      eager.origins.try_emplace(std::string(line[defines ? 1 : 0].text));
    }
  }
  lazy.origins.merge(listed.origins);
  for (const auto& [name, origin] : eager.origins) {
    lazy.origins[name].clear();
  }
  return lazy;
}

}  // namespace gpuwhy::python
