#include "formats/python/values.hpp"

#include "util/embedded.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace gpuwhy::python {
namespace {

constexpr int kDeepestExpression = 20;
constexpr size_t kLongestValue = 65536;

Value plain(std::string text) { return std::vector<Piece>{{std::move(text)}}; }

std::optional<std::string> text_of(const Value& value) {
  if (!value || std::ranges::any_of(*value, &Piece::is_variable)) {
    return std::nullopt;
  }
  std::string text;
  for (const Piece& piece : *value) {
    text += piece.text;
  }
  return text;
}

// "a = a + a", repeated, would otherwise fill the memory.
bool too_long(const std::vector<Piece>& pieces) {
  size_t size = 0;
  for (const Piece& piece : pieces) {
    size += piece.text.size() + sizeof(Piece);
  }
  return size > kLongestValue;
}

Value parent(const Value& value, int64_t levels) {
  auto text = text_of(value);
  for (; text && levels > 0 && *text != "/" && *text != "."; --levels) {
    text = parent_of(*text);
  }
  return text ? plain(*text) : std::nullopt;
}

std::optional<bool> compare(std::strong_ordering order, std::string_view symbol) {
  if (symbol == "==" || symbol == "!=") {
    return std::is_eq(order) == (symbol == "==");
  }
  if (symbol == "<" || symbol == ">=") {
    return std::is_lt(order) == (symbol == "<");
  }
  if (symbol == ">" || symbol == "<=") {
    return std::is_gt(order) == (symbol == ">");
  }
  return std::nullopt;
}

}  // namespace

Evaluator::Evaluator(Context context) : context_(std::move(context)) {
  values_ = {{"__file__", plain(context_.file)},
             {"os.pathsep", plain(":")},
             {"os.sep", plain("/")},
             {"os.pardir", plain("..")},
             {"os.name", plain("posix")},
             {"sys.platform", plain("linux")}};
}

void Evaluator::bind_import(std::string_view local_name, std::string full_name) {
  has_disguised_import_ |= full_name == "sys.path" ||
                           (full_name == "sys" && !local_name.ends_with("sys")) ||
                           (!full_name.ends_with(local_name) &&
                            has_telling_word(full_name.substr(full_name.rfind('.') + 1)));
  imports_.insert_or_assign(local_name, std::move(full_name));
}

void Evaluator::bind_value(std::string_view name, Value value) {
  if (value && too_long(*value)) {
    value.reset();
  }
  if (value || values_.contains(name)) {
    values_.insert_or_assign(name, std::move(value));
  }
}

std::string Evaluator::take_name(Tokens& tokens) const {
  if (tokens.empty() || tokens[0].kind != Token::Kind::name) {
    return "";
  }
  const auto imported = imports_.find(tokens[0].text);
  std::string name(imported != imports_.end() ? imported->second : tokens[0].text);
  // The attributes of a known string are methods, not part of its name.
  for (tokens = skip(tokens, 1); tokens.size() >= 2 && tokens[0].is(".") && !values_.contains(name);
       tokens = skip(tokens, 2)) {
    name.append(".").append(tokens[1].text);
  }
  return name;
}

Value Evaluator::joined(const std::vector<Tokens>& parts, bool as_path, int depth) const {
  std::vector<Piece> pieces;
  for (const Tokens part : parts) {
    const Value next = value(part, depth + 1);
    if (!next || too_long(pieces)) {
      return std::nullopt;
    }
    if (as_path && text_of(next).value_or("").starts_with('/')) {
      pieces.clear();
    } else if (as_path && !pieces.empty()) {
      pieces.push_back({"/"});
    }
    pieces.insert(pieces.end(), next->begin(), next->end());
  }
  return pieces;
}

Value Evaluator::call(const std::string& function, Tokens arguments, int depth) const {
  static const auto path_functions = embedded::list("data/python.toml", "path_functions");
  const std::vector<Tokens> parts = split_outside_brackets(arguments, ",");
  if (function == "platform.system") {
    return plain("Linux");
  }
  if (function == "os.getcwd" || function == "pathlib.Path.cwd") {
    return plain(".");
  }
  if (parts.empty()) {
    return std::nullopt;
  }
  if (function == "os.path.dirname") {
    return parent(value(parts[0], depth + 1), 1);
  }
  if (function == "os.environ" || function == "os.environ.get" || function == "os.getenv") {
    const auto name = literal(parts[0], depth + 1);
    const bool other_default = parts.size() > 1 && literal(parts[1], depth + 1) != "";
    if (!name || other_default) {
      return std::nullopt;
    }
    return std::vector<Piece>{{*name, true}};
  }
  return has(path_functions, function) ? joined(parts, true, depth) : std::nullopt;
}

Value Evaluator::take_atom(Tokens& tokens, int depth) const {
  if (tokens[0].kind == Token::Kind::string) {
    std::string text;
    for (; !tokens.empty() && tokens[0].kind == Token::Kind::string; tokens = skip(tokens, 1)) {
      text += tokens[0].string_value();
    }
    return plain(text);
  }
  if (tokens[0].is("(")) {
    return value(take_brackets(tokens), depth + 1);
  }
  const std::string name = take_name(tokens);
  if (!tokens.empty() && tokens[0].opens()) {
    return call(name, take_brackets(tokens), depth);
  }
  const auto known = values_.find(name);
  return known != values_.end() ? known->second : std::nullopt;
}

Value Evaluator::operand(Tokens tokens, int depth) const {
  Value result = take_atom(tokens, depth);
  while (result && tokens.size() >= 2 && tokens[0].is(".")) {
    const Token& attribute = tokens[1];
    tokens = skip(tokens, 2);
    const Tokens arguments =
        !tokens.empty() && tokens[0].opens() ? take_brackets(tokens) : Tokens();
    const auto level = parse_integer(spelled(arguments));
    if (attribute.is("parent")) {
      result = parent(result, 1);
    } else if (attribute.is("parents") && level) {
      result = parent(parent(result, *level), 1);
    } else if (!attribute.is("resolve") && !attribute.is("absolute") && !attribute.is("as_posix")) {
      return std::nullopt;
    }
  }
  return tokens.empty() ? result : std::nullopt;
}

Value Evaluator::value(Tokens tokens, int depth) const {
  if (tokens.empty() || depth > kDeepestExpression) {
    return std::nullopt;
  }
  for (const std::string_view symbol : {"+", "/"}) {
    if (find_outside_brackets(tokens, symbol) + 1 < tokens.size()) {
      return joined(split_outside_brackets(tokens, symbol), symbol == "/", depth);
    }
  }
  return operand(tokens, depth);
}

std::optional<std::string> Evaluator::literal(Tokens tokens, int depth) const {
  return text_of(value(tokens, depth));
}

std::optional<bool> Evaluator::comparison(Tokens tokens) const {
  Tokens rest = tokens;
  const std::string name = take_name(rest);
  if (rest.empty() && (name.ends_with("TYPE_CHECKING") || name == "False" || name == "True")) {
    return name == "True";
  }
  if (tokens.size() == 1 && tokens[0].kind == Token::Kind::number) {
    return tokens[0].text != "0";
  }
  if (name == "sys.version_info" && rest.size() > 2 && rest[1].is("(")) {
    const auto other = Version::parse(replaced(spelled(inside_brackets(skip(rest, 1))), ",", "."));
    // The real tuple is longer than any that is written, so it is never equal to one.
    return other && other->size() <= 2
               ? compare(Version{context_.major, context_.minor, 1} <=> *other, rest[0].text)
               : std::nullopt;
  }
  if (name == "sys.platform" && rest.size() == 5 && rest[1].is("startswith")) {
    return std::string_view("linux").starts_with(rest[3].text);
  }
  const size_t at =
      std::min(find_outside_brackets(tokens, "=="), find_outside_brackets(tokens, "!="));
  const bool about_platform =
      name == "sys.platform" || name == "os.name" || name == "platform.system";
  const auto left = about_platform ? literal(tokens.first(at)) : std::nullopt;
  const auto right = literal(skip(tokens, at + 1));
  return left && right ? compare(*left <=> *right, tokens[at].text) : std::nullopt;
}

std::optional<bool> Evaluator::truth(Tokens tokens, int depth) const {
  if (tokens.empty() || depth > kDeepestExpression) {
    return std::nullopt;
  }
  for (const bool deciding : {true, false}) {
    const auto parts = split_outside_brackets(tokens, deciding ? "or" : "and");
    if (parts.size() < 2) {
      continue;
    }
    bool all_known = true;
    for (const Tokens part : parts) {
      const auto next = truth(part, depth + 1);
      if (next == deciding) {
        return deciding;
      }
      all_known = all_known && next.has_value();
    }
    return all_known ? std::optional(!deciding) : std::nullopt;
  }
  if (tokens[0].is("not")) {
    const auto inner = truth(skip(tokens, 1), depth + 1);
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  if (tokens[0].is("(") && inside_brackets(tokens).size() + 2 == tokens.size()) {
    return truth(inside_brackets(tokens), depth + 1);
  }
  return comparison(tokens);
}

}  // namespace gpuwhy::python
