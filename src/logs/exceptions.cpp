// Errors whose words no pattern knows: Python's exceptions, read by their type and their origin,
// and a build's first error of a compiler or the linker.
#include <re2/re2.h>

#include "logs/readings.hpp"
#include "logs/remedies.hpp"
#include "logs/traceback.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

constexpr size_t kMostExceptions = 200;

struct Raised {
  Match match;                   // With what its reading captured.
  const Claim* claim = nullptr;  // Null where it allows no conclusion.
  Origin origin;

  [[nodiscard]] bool has_cause(Code code) const {
    return claim != nullptr && claim->causes.front() == code;
  }
  [[nodiscard]] bool blames_environment() const {
    return claim != nullptr && !has_cause(Code::program_error);
  }
};

// Ranks write at once, so a piece of another's traceback may stand where the message should.
bool is_interleaved(const Match& exception) {
  static const RE2 kTraceback(R"(^(?:File "|Traceback \(|(?:return |[\w, ]+ = )[\w.]+\())",
                              RE2::Latin1);
  return RE2::PartialMatch(exception.text("text"), kTraceback);
}

// Not one that was caught, that passes on another's failure, or that a pattern explains.
bool needs_reading(const Log& log, const Match& exception) {
  static const auto wrappers = embedded::list("data/readings/exceptions.toml", "wrappers");
  return !has(wrappers, exception.text("name")) && !log.follows(exception, "noise") &&
         !log.follows(exception, "aside") && !log.is_warning(exception) &&
         !is_interleaved(exception) && log.last_before(exception, "ignored", 0) == nullptr &&
         !log.holds_any(exception, {"complaint", "symptom", "aftermath", "wrapper"});
}

// Python suggests the nearest name. One that differs only in how its words are joined was never a
// release's. An underscore at either end has a meaning.
bool is_misspelt(const std::string& line) {
  static const RE2 kSuggestion(R"((?:attribute|import name) '(\w+)'.*Did you mean: '(\w+)')",
                               RE2::Latin1);
  std::string written;
  std::string meant;
  const auto joined = [](std::string name) {
    static const RE2 kJoint("([^_])_([^_])", RE2::Latin1);
    RE2::GlobalReplace(&name, kJoint, R"(\1\2)");
    return lowered(name);
  };
  return RE2::PartialMatch(line, kSuggestion, &written, &meant) && written != meant &&
         joined(written) == joined(meant);
}

Raised read_exception(const Log& log, const Match& exception) {
  const Origin origin = origin_of(log, exception);
  const std::string line = exception.text("name") + ": " + exception.text("text");
  Raised raised{exception, nullptr, origin};
  add_exception_values(log, line, origin, raised.match.values);
  std::vector<std::string> where = origin.names();
  if (origin.place != Origin::Place::dependency && is_misspelt(line)) {
    where.emplace_back("misspelt");
  }
  // Without a message, the condition is all that an assertion says.
  const Claim* claim = line == "AssertionError: " && !origin.condition.empty()
                           ? read_error(log, "assertions", origin.condition, where, raised.match)
                           : nullptr;
  claim = claim != nullptr ? claim : read_error(log, "exceptions", line, where, raised.match);
  raised.claim = claim != nullptr && !claim->causes.empty() ? claim : nullptr;
  // Its type alone does not make it the program's, if its words are about the machine.
  if (raised.has_cause(Code::program_error)) {
    claim = read_error(log, "error_lines", line, origin.names(), raised.match);
    raised.claim = claim != nullptr && !claim->causes.empty() ? claim : raised.claim;
  }
  return raised;
}

// Those of the first rank to fail. The others wait for it, or are cut off by it.
std::vector<Raised> exceptions_in(const Log& log) {
  std::vector<Raised> all;
  for (const Match* exception : log.all("exception")) {
    const auto is_repeat = [&](const Raised& each) {
      return each.match.text("text") == exception->text("text") &&
             each.match.text("name") == exception->text("name");
    };
    if (all.size() < kMostExceptions && needs_reading(log, *exception) &&
        (all.empty() || !log.are_different_ranks(all.front().match.begin, exception->begin)) &&
        std::ranges::none_of(all, is_repeat)) {
      all.push_back(read_exception(log, *exception));
    }
  }
  return all;
}

// Packages try optional modules and print the traceback. That shows in a later error which does
// not follow from it.
void drop_optional_imports(const Log& log, std::vector<Raised>& all) {
  // One that then compiles the module fails by the compiler's error.
  const Matches& compiled = log.all("compiler-error");
  std::erase_if(all, [&](const Raised& each) {
    return each.has_cause(Code::package_missing) && !compiled.empty() &&
           each.match.begin < compiled.front()->begin;
  });
  for (size_t at = all.size(); at-- > 1;) {
    // A later step of a script misses what the one that failed would have written.
    static const RE2 kNoFile("(?i)No such file|not (?:find|found|exist)", RE2::Latin1);
    const bool is_next_step = all[at - 1].origin.place == Origin::Place::program &&
                              RE2::PartialMatch(all[at].match.text("text"), kNoFile) &&
                              all[at].has_cause(Code::program_error);
    if (all[at - 1].has_cause(Code::package_missing) && !is_next_step &&
        log.raised_from(all[at - 1].match) == nullptr &&
        (all[at].claim != nullptr || mentions_gpu(all[at].match))) {
      all.erase(all.begin() + static_cast<std::ptrdiff_t>(at - 1));
    }
  }
}

std::string where_to_look(const Origin& origin) {
  if (origin.in_build) {
    return "it was raised while a package was built. `gpuwhy install` checks the toolchain first";
  }
  if (origin.package.empty()) {
    return "";
  }
  return "it was raised in " + origin.package +
         (origin.in_import ? ", during an import" : ", after the imports") +
         ". To see whether the installed packages fit together, run this where it failed: gpuwhy "
         "--imports " +
         origin.package;
}

}  // namespace

bool mentions_gpu(const Match& exception) {
  static const RE2 kWords(R"((?i)cuda|gpu|cudnn|cublas|nvidia|nccl|nvml|ptx|driver|nvcc)",
                          RE2::Latin1);
  return RE2::PartialMatch(exception.text("text"), kWords);
}

void add_exception(const Log& log, LogAnalysis& analysis) {
  std::vector<Raised> all = exceptions_in(log);
  drop_optional_imports(log, all);
  const Raised* own = nullptr;
  for (const Raised& each : all) {
    // An error that handles the program's own, or that cleans up after it, is no second fault.
    if (each.blames_environment() &&
        (own == nullptr || each.match.text("name") != "AttributeError")) {
      // Without a traceback, it may be one that was caught and printed.
      const bool yields =
          each.origin.place == Origin::Place::unseen &&
          std::ranges::count(analysis.incidents, Weight::symptom, &Incident::weight) > 0;
      // An import that ends the log for a known reason outweighs what was printed on the way.
      const bool is_certain = each.origin.in_import &&
                              each.match.values.contains("is_pin_of_table") &&
                              each.match.begin == log.all("exception").back()->begin;
      const Weight weight = is_certain ? Weight::cause : Weight::symptom;
      analysis.incidents.push_back(
          incident_of_claim(log, each.match, *each.claim, yields ? Weight::echo : weight));
      analysis.incidents.back().is_import_error = each.origin.in_import ||
                                                  contains(each.match.text("name"), "Import") ||
                                                  each.has_cause(Code::package_missing);
      return;
    }
    if (each.has_cause(Code::program_error)) {
      own = own != nullptr ? own : &each;
    } else if (!analysis.unexplained_exception && (own == nullptr || mentions_gpu(each.match))) {
      analysis.unexplained_exception = log.quote(each.match);
      analysis.unexplained_at =
          each.origin.in_build ? std::nullopt : std::optional(each.match.begin);
      analysis.where_to_look = where_to_look(each.origin);
    }
  }
  if (own != nullptr && !analysis.unexplained_exception) {
    analysis.incidents.push_back(
        incident_of_claim(log, own->match, *own->claim, Weight::exception));
  }
}

void add_compiler_error(const Log& log, LogAnalysis& analysis) {
  const Matches& errors = log.all("compiler-error");
  if (errors.empty() || log.holds_any(*errors.front(), {"complaint", "symptom"})) {
    return;
  }
  Match first = *errors.front();
  const Variables build = values_for(log, first, {});
  std::vector<std::string> where;
  if (build.contains("known_on_index") && build.contains("without_cuda")) {
    where.emplace_back("plain release");
  }
  const Claim* claim = read_error(log, "compiler_errors", first.text("text"), where, first);
  if (claim != nullptr && !claim->causes.empty()) {
    analysis.incidents.push_back(incident_of_claim(
        log, first, *claim, claim->causes.size() == 1 ? Weight::cause : Weight::symptom));
  } else {
    analysis.unexplained_exception = log.quote(first);
    analysis.where_to_look =
        "it is the build's first error, and those after it mostly follow from it";
  }
}

}  // namespace gpuwhy::logs
