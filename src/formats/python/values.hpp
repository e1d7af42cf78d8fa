// Works out the few kinds of expression that people use for paths, variables and platform tests,
// and the statements that use them.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "formats/python/code.hpp"

namespace gpuwhy::python {

class Evaluator {
 public:
  explicit Evaluator(Context context);

  void bind_import(std::string_view local_name, std::string full_name);
  void bind_value(std::string_view name, Value value);
  [[nodiscard]] bool is_imported(std::string_view name) const { return imports_.contains(name); }

  // Whether a function that loads or imports goes by a name that skimming would not notice.
  [[nodiscard]] bool has_disguised_import() const { return has_disguised_import_; }

  // Consumes "a.b.c" and gives it with the import behind `a` spelled out.
  std::string take_name(Tokens& tokens) const;

  [[nodiscard]] Value value(Tokens tokens, int depth = 0) const;
  [[nodiscard]] std::optional<std::string> literal(Tokens tokens, int depth = 0) const;
  [[nodiscard]] std::optional<bool> truth(Tokens tokens, int depth = 0) const;

 private:
  [[nodiscard]] Value operand(Tokens tokens, int depth) const;
  Value take_atom(Tokens& tokens, int depth) const;
  [[nodiscard]] Value call(const std::string& function, Tokens arguments, int depth) const;
  [[nodiscard]] Value joined(const std::vector<Tokens>& parts, bool as_path, int depth) const;
  [[nodiscard]] std::optional<bool> comparison(Tokens tokens) const;

  Context context_;
  bool has_disguised_import_ = false;
  // The names lie in the source.
  std::unordered_map<std::string_view, std::string> imports_;
  std::unordered_map<std::string_view, Value> values_;
};

// What one simple statement does: an import, an edit of sys.path or os.environ, a load.
// Fills in all but the reach, which belongs to the enclosing blocks. Names that the statement
// binds go to `evaluator`; `certain` says whether it is sure to run.
std::vector<Statement> effects_of(Tokens statement, Evaluator& evaluator, bool certain);

}  // namespace gpuwhy::python
