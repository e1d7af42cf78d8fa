#include "formats/python/tokens.hpp"

#include <array>
#include <cstring>

#include "util/limits.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::python {
namespace {

constexpr int kDeepestString = 50;

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_quote(char letter) { return letter == '"' || letter == '\''; }

using LetterSet = std::array<bool, 256>;

constexpr LetterSet letters_where(bool (*belongs)(char)) {
  LetterSet set{};
  for (size_t code = 0; code < set.size(); ++code) {
    set[code] = belongs(static_cast<char>(code));
  }
  return set;
}

constexpr LetterSet kWordLetters = letters_where([](char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return static_cast<unsigned>((code | 0x20U) - 'a') < 26 || is_digit(letter) || letter == '_' ||
         code >= 0x80;
});
constexpr LetterSet kPlainInString = letters_where([](char letter) {
  return !is_quote(letter) && letter != '\n' && letter != '\r' && letter != '\\' && letter != '{';
});

bool is_word_letter(char letter) { return kWordLetters[static_cast<unsigned char>(letter)]; }

size_t end_of_run(std::string_view text, size_t at, const LetterSet& letters) {
  while (at < text.size() && letters[static_cast<unsigned char>(text[at])]) {
    ++at;
  }
  return at;
}

bool is_string_prefix(std::string_view word) {
  return word.size() <= 2 && word.find_first_not_of("rRbBuUfFtT") == std::string_view::npos;
}

}  // namespace

std::string Token::string_value() const {
  std::string value;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (!raw && text[at] == '\\' && (next == '\\' || is_quote(next))) {
      ++at;
    }
    value += text[at];
  }
  return value;
}

LineReader::LineReader(std::string_view source) : source_(source) {
  at_ = is_utf16(source) ? 0 : byte_order_mark(source).size();
}

void LineReader::fail(int line, std::string what) {
  if (!problem_) {
    problem_ = {line, std::move(what)};
  }
  at_ = source_.size();
}

bool LineReader::skip_newline() {
  if (peek() != '\n' && peek() != '\r') {
    return false;
  }
  at_ += peek() == '\r' && peek(1) == '\n' ? 2U : 1U;
  ++line_;
  return true;
}

void LineReader::skip_comment() {
  while (at_ < source_.size() && source_[at_] != '\n' && source_[at_] != '\r') {
    ++at_;
  }
}

void LineReader::read_indent() {
  constexpr int kTab = 8;
  for (indent_ = 0; peek() == ' ' || peek() == '\t'; ++at_) {
    indent_ = peek() == ' ' ? indent_ + 1 : (indent_ / kTab + 1) * kTab;
  }
}

// From Python 3.12 a field of an f-string may hold comments, and strings in the same quotes.
void LineReader::skip_field(int nesting) {
  if (nesting >= kDeepestString) {
    fail(line_, "a string is never closed");
    return;
  }
  ++at_;
  for (int depth = 0; at_ < source_.size() && (depth > 0 || (peek() != ':' && peek() != '}'));) {
    const size_t start = at_;
    at_ = end_of_run(source_, at_, kWordLetters);
    const std::string_view word = source_.substr(start, at_ - start);
    const char letter = peek();
    if (is_quote(letter)) {
      read_string(is_string_prefix(word) ? word : "", nesting + 1);
    } else if (letter == '#') {
      skip_comment();
    } else if (word.empty() && !skip_newline()) {
      ++at_;
      depth += static_cast<int>(letter == '{' || letter == '(' || letter == '[');
      depth -= static_cast<int>(letter == '}' || letter == ')' || letter == ']');
    }
  }
  // The format specification is text, with fields of its own.
  while (at_ < source_.size() && peek() != '}') {
    if (peek() == '{') {
      skip_field(nesting + 1);
    } else if (!skip_newline()) {
      ++at_;
    }
  }
  ++at_;
}

Token LineReader::read_string(std::string_view prefix, int nesting) {
  Token token{Token::Kind::string, {}, line_, prefix.find_first_of("rR") != std::string_view::npos};
  const bool has_fields = prefix.find_first_of("fFtT") != std::string_view::npos;
  const char quote = peek();
  const size_t quotes = peek(1) == quote && peek(2) == quote ? 3 : 1;
  at_ += quotes;
  const size_t start = at_;
  while (at_ < source_.size() && nesting < kDeepestString) {
    const char letter = source_[at_];
    if (letter == quote && (quotes == 1 || (peek(1) == quote && peek(2) == quote))) {
      token.text = source_.substr(start, at_ - start);
      at_ += quotes;
      return token;
    }
    if (letter == '\n' || letter == '\r') {
      if (quotes == 1) {
        break;
      }
      skip_newline();
    } else if (letter == '\\') {
      ++at_;
      if (!skip_newline() && peek() != '{') {
        ++at_;
      }
    } else if (letter == '{' && has_fields) {
      token.kind = Token::Kind::formatted;
      if (peek(1) == '{') {
        at_ += 2;
      } else {
        skip_field(nesting);
      }
    } else {
      at_ = end_of_run(source_, at_ + 1, kPlainInString);
    }
  }
  fail(token.line, "a string is never closed");
  return token;
}

// Built in place, since copying a token that was just written stalls the CPU.
void LineReader::add(Token::Kind kind, std::string_view text) {
  Token& token = tokens_.emplace_back();
  token.kind = kind;
  token.text = text;
  token.line = line_;
}

void LineReader::read_word() {
  const size_t start = at_;
  at_ = end_of_run(source_, at_, kWordLetters);
  const std::string_view word = source_.substr(start, at_ - start);
  if (is_quote(peek()) && is_string_prefix(word)) {
    tokens_.push_back(read_string(word, 0));
  } else {
    add(is_digit(word[0]) ? Token::Kind::number : Token::Kind::name, word);
  }
}

void LineReader::read_symbol() {
  const char letter = peek();
  const size_t length = peek(1) == '=' && std::strchr("=!<>+-*/|&:%^@", letter) != nullptr ? 2 : 1;
  add(Token::Kind::symbol, source_.substr(at_, length));
  at_ += length;
  if (letter == '(' || letter == '[' || letter == '{') {
    open_brackets_.push_back(line_);
    if (open_brackets_.size() > limits::kPythonBrackets) {
      fail(line_, "brackets are nested over " + std::to_string(limits::kPythonBrackets) + " deep");
    }
  } else if (letter == ')' || letter == ']' || letter == '}') {
    if (open_brackets_.empty()) {
      fail(line_, "a bracket is closed that was never opened");
    } else {
      open_brackets_.pop_back();
    }
  }
}

bool LineReader::next() {
  tokens_.clear();
  read_indent();
  while (at_ < source_.size()) {
    const char letter = source_[at_];
    if (letter == ' ' || letter == '\t' || letter == '\f') {
      ++at_;
    } else if (is_word_letter(letter)) {
      read_word();
    } else if (letter == '\n' || letter == '\r') {
      skip_newline();
      if (tokens_.empty()) {
        read_indent();
      } else if (open_brackets_.empty()) {
        return true;
      }
    } else if (letter == '#') {
      skip_comment();
    } else if (is_quote(letter)) {
      tokens_.push_back(read_string("", 0));
    } else if (letter == '\\') {
      ++at_;
      skip_newline();
    } else {
      read_symbol();
    }
  }
  if (!open_brackets_.empty()) {
    fail(open_brackets_.back(), "a bracket is never closed");
  }
  return !tokens_.empty() && !problem_;
}

size_t find_outside_brackets(Tokens tokens, std::string_view symbol) {
  int depth = 0;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (depth == 0 && token.is(symbol)) {
      return index;
    }
    if (token.kind == Token::Kind::symbol) {
      depth += static_cast<int>(token.opens()) - static_cast<int>(token.closes());
    }
  }
  return tokens.size();
}

std::vector<Tokens> split_outside_brackets(Tokens tokens, std::string_view symbol) {
  std::vector<Tokens> parts;
  while (!tokens.empty()) {
    const size_t end = find_outside_brackets(tokens, symbol);
    parts.push_back(tokens.first(end));
    tokens = skip(tokens, end + 1);
  }
  return parts;
}

Tokens inside_brackets(Tokens tokens) {
  int depth = 0;
  for (size_t index = 0; index < tokens.size(); ++index) {
    depth += static_cast<int>(tokens[index].opens()) - static_cast<int>(tokens[index].closes());
    if (depth <= 0) {
      return skip(tokens.first(index), 1);
    }
  }
  return {};
}

Tokens take_brackets(Tokens& tokens) {
  const Tokens inside = inside_brackets(tokens);
  tokens = skip(tokens, inside.size() + 2);
  return inside;
}

std::string spelled(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text += token.text;
  }
  return text;
}

std::vector<int> starts_of_parts(std::string_view source, size_t size) {
  std::vector<int> starts;
  LineReader reader(source);
  bool is_decorated = false;
  for (size_t offset = 0, next = size; reader.next(); offset = reader.offset()) {
    const Token& first = reader.tokens().front();
    const bool carries_on = is_decorated || reader.indent() > 0 || first.is("else") ||
                            first.is("elif") || first.is("except") || first.is("finally");
    if (offset >= next && !carries_on) {
      starts.push_back(first.line);
      next = offset + size;
    }
    is_decorated = first.is("@");
  }
  return starts;
}

std::vector<std::string> block_literals(std::string_view source, std::string_view opening) {
  if (!source.starts_with(opening)) {
    source.remove_prefix(std::min(source.find("\n" + std::string(opening)), source.size()));
  }
  std::vector<std::string> literals;
  LineReader reader(source);
  for (bool first = true; reader.next() && (first || reader.indent() > 0); first = false) {
    for (const Token& token : reader.tokens()) {
      if (token.kind == Token::Kind::string) {
        literals.push_back(token.string_value());
      }
    }
  }
  return literals;
}

}  // namespace gpuwhy::python
