// Splits Python source into logical lines of tokens. It is no parser: it knows strings, comments,
// brackets and indentation, which is all that it takes to tell code from text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::python {

struct Token {
  // `formatted` is an f-string with a field in it, whose value cannot be known.
  enum class Kind { name, number, string, formatted, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;  // For a string, what stands between the quotes.
  int line = 0;
  bool raw = false;

  // Matches a name or a symbol, never a string.
  [[nodiscard, gnu::always_inline]] bool is(std::string_view word) const {
    // The first letter settles nearly all comparisons, without a call.
    return text.size() == word.size() && (kind == Kind::name || kind == Kind::symbol) &&
           text.front() == word.front() && (word.size() == 1 || text == word);
  }
  [[nodiscard]] bool opens() const { return is("(") || is("[") || is("{"); }
  [[nodiscard]] bool closes() const { return is(")") || is("]") || is("}"); }
  [[nodiscard]] std::string string_value() const;
};

using Tokens = std::span<const Token>;

struct SyntaxProblem {
  int line = 0;
  std::string what;
};

class LineReader {
 public:
  explicit LineReader(std::string_view source);

  // False at the end, or at the first problem.
  bool next();
  // These skip only what has no telling word outside its strings. They do not follow brackets, so a
  // line in them that is indented too little soon leads to a problem.
  void skip_plain_functions();
  void skip_rest_of_function(int indent);
  [[nodiscard]] Tokens tokens() const { return tokens_; }
  // How much of the source has been read.
  [[nodiscard]] size_t offset() const { return std::min(at_, source_.size()); }
  [[nodiscard]] int indent() const { return indent_; }
  [[nodiscard]] const std::optional<SyntaxProblem>& problem() const { return problem_; }

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  bool skip_newline();
  void skip_comment();
  bool skip_plain_line();
  bool skip_plain_lines(size_t header, bool starts_at_header);
  void read_indent();
  void add(Token::Kind kind, std::string_view text);
  void read_word();
  void read_symbol();
  Token read_string(std::string_view prefix, int nesting);
  void skip_field(int nesting);
  void fail(int line, std::string what);

  std::string_view source_;
  size_t at_ = 0;
  size_t mark_ = 0;      // The next telling word or triple quote, unless that is behind us.
  size_t obstacle_ = 0;  // What the last skip failed at. None is tried again before it.
  int line_ = 1;
  int indent_ = 0;
  std::vector<int> open_brackets_;  // Their lines.
  std::vector<Token> tokens_;
  std::optional<SyntaxProblem> problem_;
};

// One of which every import, load of a library and edit of sys.path has at least one.
bool has_telling_word(std::string_view text);

// The index of the first `symbol` outside brackets, or the size.
size_t find_outside_brackets(Tokens tokens, std::string_view symbol);
std::vector<Tokens> split_outside_brackets(Tokens tokens, std::string_view symbol);
// What stands inside the bracket that `tokens` starts with.
Tokens inside_brackets(Tokens tokens);
// The same, and consumes it.
Tokens take_brackets(Tokens& tokens);
std::string spelled(Tokens tokens);
// Drops the first `count` tokens, or all where there are fewer.
inline Tokens skip(Tokens tokens, size_t count) {
  return tokens.subspan(std::min(count, tokens.size()));
}
inline bool starts_with(Tokens tokens, std::string_view word) {
  return !tokens.empty() && tokens[0].is(word);
}

// The first lines of parts of about `size` bytes, each of which Python can compile alone.
std::vector<int> starts_of_parts(std::string_view source, size_t size);

// The string literals of the statement or block that starts, at no indentation, with `opening`.
std::vector<std::string> block_literals(std::string_view source, std::string_view opening);

}  // namespace gpuwhy::python
