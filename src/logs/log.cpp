#include "logs/log.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <set>

#include <re2/re2.h>

#include "formats/logs/phrase.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

constexpr size_t kMostPackages = 64;
constexpr size_t kMessageLength = 200;
constexpr size_t kLongestLine = 600;
constexpr size_t kTracebackLength = 3000;
constexpr std::array kDescriptiveMeanings{
    "fact",      "frame",        "call",           "source-path", "release",    "aside",
    "gpu-works", "building",     "installed",      "done",        "chained",    "ignored",
    "crash",     "guesses",      "source-release", "import-line", "raise-line", "setting",
    "pinned",    "python-bound", "probe"};

// People name an environment as they like, and go on to use it for other things.
bool is_in_name_of_environment(std::string_view text, size_t at) {
  constexpr size_t kLongestName = 64;
  const std::string_view lead = text.substr(0, at).substr(at - std::min(at, kLongestName));
  const size_t slash = lead.find_last_of("/\\ \n");
  return slash != std::string_view::npos && lead.substr(0, slash).ends_with("envs");
}

}  // namespace

std::optional<Version> Match::version(std::string_view name) const {
  return Version::parse(join(words(text(name), "(, )\n"), "."));
}

std::optional<uint64_t> Match::bytes(std::string_view name) const {
  const std::string size = squeezed(replaced(text(name), ",", ""));
  char* unit = nullptr;
  double number = std::strtod(size.c_str(), &unit);
  const size_t power = std::string_view("kmgt").find(*unit);
  number *=
      power == std::string_view::npos ? 1 : static_cast<double>(uint64_t{1} << (10 * (power + 1)));
  return size.empty() ? std::nullopt : std::optional(static_cast<uint64_t>(std::min(number, 1e18)));
}

Log::Log(const std::vector<Passage>& passages) : text_(passages) {
  const std::string squeezed_text = squeezed(text_.text());
  for (const Pattern& pattern : patterns()) {
    find(pattern, squeezed_text);
  }
  std::ranges::stable_sort(matches_, {}, &Match::begin);
  drop_partial_matches();
  drop_harmless_compiler_errors();
  drop_prose();
  for (const Match& match : matches_) {
    by_meaning_[match.pattern->means].push_back(&match);
    for (const auto& [name, value] : match.values) {
      facts_.try_emplace(name, &match);
    }
  }
  for (const Match* setting : all("setting")) {
    for (const auto& [name, value] : setting->values) {
      settings_.try_emplace("on_" + name);
    }
  }
  for (const Match* frame : all("frame")) {
    if (std::string name = top_module(frame->text("name"));
        !name.empty() && packages_.size() < kMostPackages) {
      add_once(packages_, name);
    }
  }
}

void Log::find(const Pattern& pattern, std::string_view squeezed_text) {
  const auto occurs = [&](const std::string& anchor) {
    return memmem(squeezed_text.data(), squeezed_text.size(), anchor.data(), anchor.size()) !=
           nullptr;
  };
  std::map<size_t, size_t> spans;
  for (const std::string& phrase : pattern.phrases) {
    if (std::ranges::any_of(anchors_of(phrase), occurs)) {
      add(pattern, expression_of(phrase), spans);
    }
  }
  for (const std::string& expression : pattern.expressions) {
    if (pattern.means == "setting") {
      spans.clear();  // Each stands for itself.
    }
    add(pattern, expression, spans);
  }
}

// Where two of a pattern's phrases match the same text, the one listed first counts.
void Log::add(const Pattern& pattern, const std::string& expression,
              std::map<size_t, size_t>& spans) {
  const RE2 regex(expression, RE2::Latin1);
  const std::string& text = text_.text();
  std::vector<re2::StringPiece> groups(static_cast<size_t>(regex.NumberOfCapturingGroups()) + 1);
  for (size_t at = 0; regex.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                  static_cast<int>(groups.size()));) {
    const std::string_view matched = trimmed({groups[0].data(), groups[0].size()});
    const auto begin = static_cast<size_t>(matched.data() - text.data());
    at = begin + matched.size();
    const auto next = spans.upper_bound(begin);
    const bool seen = (next != spans.end() && next->first < at) ||
                      (next != spans.begin() && std::prev(next)->second > begin);
    if (seen || (pattern.means == "setting" && is_in_name_of_environment(text, begin)) ||
        (pattern.means != "frame" && pattern.means != "call" && text_.is_source_code(begin))) {
      continue;
    }
    spans[begin] = at;
    Match& match = matches_.emplace_back(Match{&pattern, begin, at, pattern.values});
    for (const auto& [index, name] : regex.CapturingGroupNames()) {
      if (const re2::StringPiece group = groups[static_cast<size_t>(index)];
          group.data() != nullptr) {
        match.values[name] =
            replaced({group.data(), group.size()}, "\n", name == "targets" ? " " : "");
      }
    }
    if (pattern.means == "setting") {
      return;
    }
  }
}

// The longer message is the more exact one: "Could not find cuda drivers on your machine" is not
// CMake's "Could NOT find CUDA". Where a message names its cause or lists guesses, none that starts
// inside it counts.
void Log::drop_partial_matches() {
  std::map<size_t, size_t> longest_from;
  for (const Match& match : matches_) {
    if (!match.pattern->causes.empty()) {
      longest_from[match.begin] = std::max(longest_from[match.begin], match.end);
    }
  }
  std::vector<Match> kept;
  size_t complaint_begin = 0;
  size_t complaint_end = 0;
  size_t guesses_end = 0;
  for (Match& match : matches_) {
    const bool is_message = !match.pattern->causes.empty() || match.pattern->means == "noise";
    if (is_message && (match.end < longest_from[match.begin] ||
                       (complaint_begin < match.begin && match.begin < complaint_end))) {
      continue;
    }
    if (match.begin < guesses_end && !has(kDescriptiveMeanings, match.pattern->means)) {
      continue;
    }
    if (match.pattern->means == "complaint") {
      complaint_begin = match.begin;
      complaint_end = match.end;
    } else if (match.pattern->means == "guesses") {
      guesses_end = match.end;
    }
    kept.push_back(std::move(match));
  }
  matches_ = std::move(kept);
}

// Some packages try the compiler to see what a machine has, and let it print its errors.
void Log::drop_harmless_compiler_errors() {
  std::set<size_t> noise;
  for (const Match& match : matches_) {
    if (match.pattern->means == "noise") {
      noise.insert(match.begin);
    }
  }
  std::erase_if(matches_, [&](const Match& match) {
    return match.pattern->means == "compiler-error" &&
           noise.lower_bound(match.begin) != noise.lower_bound(match.end);
  });
}

// Round the fenced blocks of a bug report, people name errors that they had before or have read of.
// Those count only if the blocks hold no more than a vague one.
void Log::drop_prose() {
  const auto is_vague = [](const Match& match) {
    return has(std::array{"echo", "last-word", "aftermath", "wrapper", "warning", "noise"},
               match.pattern->means);
  };
  const auto is_error = [](const Match& match) {
    return !has(kDescriptiveMeanings, match.pattern->means);
  };
  const auto is_decisive = [&](const Match& match) {
    const auto from = std::ranges::lower_bound(matches_, match.begin, {}, &Match::begin);
    const auto to = std::ranges::lower_bound(matches_, match.end, {}, &Match::begin);
    return is_error(match) && text_.is_fenced(match.begin) && std::none_of(from, to, is_vague);
  };
  if (std::ranges::any_of(matches_, is_decisive)) {
    std::erase_if(matches_, [&](const Match& match) {
      return is_error(match) && !text_.is_fenced(match.begin);
    });
  }
}

const Matches& Log::all(std::string_view meaning) const {
  static const Matches none;
  const auto found = by_meaning_.find(meaning);
  return found != by_meaning_.end() ? found->second : none;
}

Matches Log::first_of_each(std::string_view meaning) const {
  Matches found;
  for (const Match* match : all(meaning)) {
    if (std::ranges::count(found, match->pattern, &Match::pattern) == 0) {
      found.push_back(match);
    }
  }
  return found;
}

const Match* Log::fact(std::string_view name) const {
  const auto found = facts_.find(name);
  return found != facts_.end() ? found->second : nullptr;
}

std::optional<Version> Log::version(std::string_view name) const {
  return fact(name) != nullptr ? fact(name)->version(name) : std::nullopt;
}

const Match* Log::last_before(const Match& match, std::string_view meaning, size_t reach) const {
  const Matches& others = all(meaning);
  const auto next = std::ranges::lower_bound(others, match.end, {}, &Match::begin);
  return next != others.begin() && (*std::prev(next))->end + reach >= match.begin ? *std::prev(next)
                                                                                  : nullptr;
}

bool Log::follows(const Match& match, std::string_view meaning) const {
  const Match* other = last_before(match, meaning, kMessageLength);
  if (other == nullptr) {
    return false;
  }
  if (other->end >= text_.line_start(match.begin)) {
    // Where the lines were joined, a traceback ends the notice before it.
    const std::string_view before_match = std::string_view(text_.text()).substr(0, match.begin);
    return meaning != "noise" ||
           before_match.find("Traceback (most", other->end) == std::string_view::npos;
  }
  // The error that an aside introduces may be wrapped onto the next line, but it does not start
  // with an exception of its own.
  const Match* exception = last_before(match, "exception", kMessageLength);
  return meaning == "aside" && other->end + kMessageLength / 2 >= match.begin &&
         (exception == nullptr || exception->begin < other->begin);
}

bool Log::holds_any(const Match& match, std::initializer_list<const char*> meanings) const {
  return std::ranges::any_of(
      meanings, [&](const char* meaning) { return last_before(match, meaning, 0) != nullptr; });
}

const Match* Log::inside(const Match& match, std::string_view meaning) const {
  const Matches& others = all(meaning);
  const auto next = std::ranges::lower_bound(others, match.begin, {}, &Match::begin);
  return next != others.end() && (*next)->begin < match.end ? *next : nullptr;
}

const Match* Log::raised_from(const Match& match) const {
  constexpr size_t kChainMarkReach = 400;
  const Match* mark =
      inside({.begin = match.begin, .end = match.end + kChainMarkReach, .values = {}}, "chained");
  return mark != nullptr ? inside({.begin = mark->end, .end = SIZE_MAX, .values = {}}, "exception")
                         : nullptr;
}

std::string Log::package_of(const Match& match) const {
  if (match.values.contains("framework")) {
    return match.text("framework");
  }
  const auto is_own = [](const Match* each) { return !each->values.contains("dispatches"); };
  auto traceback = frames_before(match);
  std::erase_if(traceback, [](const Match* each) { return each->values.contains("data_file"); });
  // Where it was caught at once and raised anew, only the second traceback shows the caller.
  if (const Match* next = raised_from(match);
      next != nullptr && std::ranges::none_of(traceback, is_own)) {
    traceback = frames_before(*next);
  }
  const auto* frame = find_where(traceback, is_own);
  if (!traceback.empty()) {
    return top_module((frame != nullptr ? *frame : traceback.front())->text("name"));
  }
  const std::string* framework = find_where(packages_, is_framework_or_backend);
  return framework != nullptr ? *framework : "";
}

Matches Log::frames_before(const Match& match) const {
  const Matches& frames = all("frame");
  Matches found;
  auto frame = std::ranges::lower_bound(frames, match.end, {}, &Match::begin);
  while (frame != frames.begin() && (*--frame)->end + kTracebackLength >= match.begin) {
    if (!top_module((*frame)->text("name")).empty()) {
      found.push_back(*frame);
    }
  }
  return found;
}

const Match* Log::outside_site_packages(const std::string& package) const {
  const auto* found = find_where(all("source-path"), [&](const Match* each) {
    return top_module(each->text("name")) == package &&
           !contains(each->text("folder"), "-packages");
  });
  return found != nullptr ? *found : nullptr;
}

size_t Log::line_end(const Match& match) const {
  return match.end +
         before(std::string_view(text_.text()).substr(match.end, kLongestLine), "\n").size();
}

std::vector<Match> Log::lines_with(const std::string& expression, size_t most) const {
  const RE2 regex(expression, RE2::Latin1);
  const std::string& text = text_.text();
  std::deque<Match> found;
  re2::StringPiece word;
  for (size_t at = 0; regex.Match(text, at, text.size(), RE2::UNANCHORED, &word, 1);) {
    const auto begin = static_cast<size_t>(word.data() - text.data());
    at = line_end({.begin = begin, .end = begin + word.size(), .values = {}});
    if (!text_.is_source_code(begin)) {
      const size_t start = text_.line_start(begin);
      found.push_back(
          {nullptr, begin, at, {{"text", replaced(text.substr(start, at - start), "\n", " ")}}});
    }
    if (found.size() > most) {
      found.pop_front();
    }
  }
  return {found.begin(), found.end()};
}

bool Log::are_different_ranks(size_t one, size_t other) const {
  const auto first = text_.rank(one);
  const auto second = text_.rank(other);
  return first && second && first != second;
}

Incident Log::begin_incident(const Match& match, Incident::Weight weight) const {
  return {follows(match, "aside") ? Incident::Weight::warning : weight,
          match.begin,
          package_of(match),
          {quote(match)}};
}

std::vector<Anchor> log_anchors() {
  std::vector<Anchor> anchors;
  for (const Pattern& pattern : patterns()) {
    for (const std::string& phrase : pattern.phrases) {
      for (std::string& anchor : anchors_of(phrase)) {
        const bool unlimited = pattern.means == "not-found" && phrase.starts_with("{library}:");
        anchors.push_back({std::move(anchor), unlimited});
      }
    }
  }
  for (const std::string& text : embedded::list("data/logs.toml", "anchors")) {
    anchors.push_back({squeezed(text)});
  }
  // Of two anchors with the same text, the search reports the later.
  std::stable_partition(anchors.begin(), anchors.end(),
                        [](const Anchor& each) { return !each.unlimited; });
  return anchors;
}

}  // namespace gpuwhy::logs
