// A log and the matches of every pattern in it: step 1 of analysis.hpp.
#pragma once

#include <string>
#include <string_view>
#include "logs/analysis.hpp"
#include "logs/patterns.hpp"

namespace gpuwhy::logs {

struct Match {
  const Pattern* pattern = nullptr;
  size_t begin = 0;
  size_t end = 0;
  Variables values;  // The pattern's own, and what its placeholders captured.

  [[nodiscard]] std::string text(std::string_view name) const { return value_of(values, name); }
  [[nodiscard]] std::optional<Version> version(std::string_view name) const;
  [[nodiscard]] std::optional<uint64_t> bytes(std::string_view name) const;
};
using Matches = std::vector<const Match*>;

class Log {
 public:
  explicit Log(const std::vector<Passage>& passages);

  // The matches of the patterns that have this `means`, in the order of the log.
  [[nodiscard]] const Matches& all(std::string_view meaning) const;
  // The same, but only the first match of each pattern.
  [[nodiscard]] Matches first_of_each(std::string_view meaning) const;
  // The first match that has a value of this name, or null.
  [[nodiscard]] const Match* fact(std::string_view name) const;
  [[nodiscard]] std::optional<Version> version(std::string_view name) const;
  // What it was printed under, as empty values: "on_windows" and the like.
  [[nodiscard]] const Variables& settings() const { return settings_; }
  // The last match that starts before `match` ends, and within `reach` bytes of it.
  [[nodiscard]] const Match* last_before(const Match& match, std::string_view meaning,
                                         size_t reach) const;
  // Whether there is such a match on the same line.
  [[nodiscard]] bool follows(const Match& match, std::string_view meaning) const;
  // Whether a match of one of these meanings overlaps it.
  [[nodiscard]] bool holds_any(const Match& match,
                               std::initializer_list<const char*> meanings) const;
  // The first match that starts inside `match`, or null.
  [[nodiscard]] const Match* inside(const Match& match, std::string_view meaning) const;
  // The exception that Python says followed from this error, or null.
  [[nodiscard]] const Match* raised_from(const Match& match) const;

  // The top-level modules in its tracebacks and source paths, in order.
  [[nodiscard]] const std::vector<std::string>& packages() const { return packages_; }
  // The frames of the traceback that leads to it, the innermost first.
  [[nodiscard]] Matches frames_before(const Match& match) const;
  // A file of this package that no installer put where it is, or null.
  [[nodiscard]] const Match* outside_site_packages(const std::string& package) const;
  // The package that printed or raised this. Empty where the log names none.
  [[nodiscard]] std::string package_of(const Match& match) const;
  [[nodiscard]] Quote quote(const Match& match) const {
    return text_.quote(match.begin, match.end);
  }
  // The last lines in which this RE2 expression occurs outside source code. They have no pattern.
  [[nodiscard]] std::vector<Match> lines_with(const std::string& expression, size_t most) const;
  [[nodiscard]] size_t line_end(const Match& match) const;
  [[nodiscard]] bool is_warning(const Match& match) const { return text_.is_warning(match.begin); }
  // Whether a launcher has marked the lines at these offsets as two processes'.
  [[nodiscard]] bool are_different_ranks(size_t one, size_t other) const;
  [[nodiscard]] Incident begin_incident(const Match& match, Incident::Weight weight) const;

 private:
  void find(const Pattern& pattern, std::string_view squeezed_text);
  void add(const Pattern& pattern, const std::string& expression, std::map<size_t, size_t>& spans);
  void drop_partial_matches();
  void drop_harmless_compiler_errors();
  void drop_prose();

  LogText text_;
  std::vector<Match> matches_;
  Table<Matches> by_meaning_;
  Table<const Match*> facts_;
  Variables settings_;
  std::vector<std::string> packages_;
};

// The texts round which a long log is kept.
std::vector<Anchor> log_anchors();

// The package that a module or a distribution belongs to: "jax" for "jaxlib", and so on. An unknown
// name stays as it is. Empty for NVIDIA's wheels, which only hold libraries.
std::string top_module(std::string_view name);

// Where the log first gives the version of this top-level module, or null.
const Match* release_of(const Log& log, const std::string& package);

bool is_framework_or_backend(std::string_view module);
// Whether it takes a pool of GPU memory at its start.
bool preallocates(std::string_view module);

}  // namespace gpuwhy::logs
