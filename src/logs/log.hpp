// A log with its signs found. The files beside this one reason from them.
#pragma once

#include "logs/log_reading.hpp"
#include "logs/patterns.hpp"

namespace gpuwhy::logs {

struct Match {
  const Pattern* pattern = nullptr;
  size_t begin = 0;
  size_t end = 0;
  Variables values;  // The sign's own, and what filled its holes.

  [[nodiscard]] std::string text(std::string_view name) const { return value_of(values, name); }
  [[nodiscard]] std::optional<Version> version(std::string_view name) const;
  [[nodiscard]] std::optional<uint64_t> bytes(std::string_view name) const;
};
using Matches = std::vector<const Match*>;

class Log {
 public:
  explicit Log(const std::vector<Passage>& passages);

  // In the order of the log.
  [[nodiscard]] const Matches& all(std::string_view meaning) const;
  // The first of each sign with that meaning.
  [[nodiscard]] Matches firsts(std::string_view meaning) const;
  // The first that has this value, or null.
  [[nodiscard]] const Match* fact(std::string_view name) const;
  [[nodiscard]] std::optional<Version> version(std::string_view name) const;
  // The last with that meaning that starts before `match` ends, and within `reach` bytes of it.
  [[nodiscard]] const Match* last_before(const Match& match, std::string_view meaning,
                                         size_t reach) const;
  // The same, on its own line.
  [[nodiscard]] bool follows(const Match& match, std::string_view meaning) const;

  // The top-level modules in its tracebacks and source paths, in order.
  [[nodiscard]] const std::vector<std::string>& packages() const { return packages_; }
  // Those of the traceback that leads to it, the innermost first.
  [[nodiscard]] Matches frames_before(const Match& match) const;
  // A file of this package that no installer put where it is, or null.
  [[nodiscard]] const Match* outside_site_packages(const std::string& package) const;
  // The one that printed or met this. Empty where the log names none.
  [[nodiscard]] std::string package_of(const Match& match) const;
  [[nodiscard]] Quote quote(const Match& match) const {
    return text_.quote(match.begin, match.end);
  }
  [[nodiscard]] Incident begin_incident(const Match& match, Incident::Weight weight) const;

 private:
  void find(const Pattern& pattern, std::string_view squeezed_text);
  void add(const Pattern& pattern, const std::string& expression, std::map<size_t, size_t>& spans);

  LogText text_;
  std::vector<Match> matches_;
  Table<Matches> by_meaning_;
  Table<const Match*> facts_;
  std::vector<std::string> packages_;
};

// What must be kept of a long log.
std::vector<Anchor> log_anchors();

// "jax" for "jaxlib", and so on. Empty for what only holds NVIDIA's libraries.
std::string top_module(std::string_view name);

}  // namespace gpuwhy::logs
