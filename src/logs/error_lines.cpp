// The last resort, where no message is known and no exception tells: any line that reports a
// failure is read by its words. A log without such a line may hold only advice.
#include <re2/re2.h>

#include "logs/readings.hpp"
#include "logs/traceback.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

constexpr size_t kMostErrorLines = 100;
constexpr const char* kErrorLines = "data/readings/error_lines.toml";
constexpr const char* kInputs = "data/readings/inputs.toml";

std::string any_listed(std::string_view key, const char* file = kErrorLines) {
  return "(?i)" + join(embedded::list(file, key), "|");
}

// Programs catch an exception and print its text, and people paste only that. Gives it back its
// type, or "" for another line.
std::string as_exception(const std::string& line) {
  static const auto forms = embedded::pairs(kErrorLines, "bare_exceptions");
  for (const auto& [type, form] : forms) {
    if (std::string text; RE2::PartialMatch(line, RE2(form, RE2::Latin1), &text)) {
      return type + ": " + text;
    }
  }
  return "";
}

const Claim* read_line(const Log& log, Match& line) {
  const std::string text = line.text("text");
  const std::string phase = is_near_build(log, line) ? "build" : "run";
  // One with a traceback has been read already, and with more to go by.
  const Match* typed = log.last_before(line, "exception", 0);
  const bool was_read = typed != nullptr && origin_of(log, *typed).place == Origin::Place::program;
  if (const std::string exception = was_read ? "" : as_exception(text); !exception.empty()) {
    Match raised = line;
    add_exception_values(log, exception, Origin(), raised.values);
    const Claim* claim = read_error(log, "exceptions", exception, {phase, "unseen"}, raised);
    if (claim != nullptr && !claim->causes.empty() &&
        claim->causes.front() != Code::program_error) {
      line = std::move(raised);
      return claim;
    }
  }
  // In a report, its writer's own sentences name many things that did not fail.
  static const RE2 kProse(any_listed("prose"), RE2::Latin1);
  return RE2::PartialMatch(text, kProse) ? nullptr
                                         : read_error(log, "error_lines", text, {phase}, line);
}

// Only where no line that fails has a word for the environment.
std::optional<Incident> refused_input(const Log& log, std::vector<Match> lines) {
  static const RE2 kDoubts(any_listed("doubts", kInputs), RE2::Latin1);
  static const RE2 kMarks(any_listed("marks", kInputs), RE2::Latin1);
  const auto is_doubtful = [&](const Match& line) {
    const Match* typed = log.last_before(line, "exception", 0);
    return RE2::PartialMatch(line.text("text"), kDoubts) || is_near_build(log, line) ||
           (typed != nullptr && origin_of(log, *typed).in_import);
  };
  if (!log.all("compiler-error").empty() || std::ranges::any_of(lines, is_doubtful)) {
    return std::nullopt;
  }
  for (Match& line : lines) {
    const std::string text = line.text("text");
    const Claim* claim =
        RE2::PartialMatch(text, kMarks) ? read_error(log, "inputs", text, {}, line) : nullptr;
    if (claim != nullptr && !claim->causes.empty()) {
      return incident_of_claim(log, line, *claim, Incident::Weight::exception);
    }
  }
  return std::nullopt;
}

// The usual notices of a start are no all-clear beside a failure that nothing explains.
void note_unread_failure(const Log& log, const std::vector<Match>& lines, LogAnalysis& analysis) {
  static const RE2 kFailure(R"((?i)\b(?:failed|failure|fatal)\b|\berror:)", RE2::Latin1);
  const Match* failure = find_where(
      lines, [](const Match& line) { return RE2::PartialMatch(line.text("text"), kFailure); });
  if (failure != nullptr && !log.all("noise").empty() && shows_only_start(log)) {
    analysis.unexplained_exception = log.quote(*failure);
  }
}

void add_notice(const Log& log, std::vector<Incident>& incidents) {
  const bool got_to_work = log.fact("progress") != nullptr;
  const std::vector<Match> notices =
      log.lines_with(got_to_work ? R"(\wWarning: |\bWARNING\b)" : any_listed("notices"), 1);
  if (!notices.empty() && log.lines_with(any_listed("doubts"), 1).empty()) {
    incidents.push_back(incident_of_claim(log, notices.front(),
                                          {{Code::harmless_message}, "this is only advice"},
                                          Incident::Weight::noise));
  }
}

}  // namespace

bool shows_only_start(const Log& log) {
  return log.fact("progress") == nullptr &&
         std::ranges::all_of(log.all("noise"),
                             [](const Match* each) { return each->values.contains("mild"); });
}

void add_error_line(const Log& log, LogAnalysis& analysis) {
  std::vector<Match> lines = log.lines_with(any_listed("signs"), kMostErrorLines);
  if (lines.empty() && !analysis.unexplained_exception && log.all("noise").empty()) {
    add_notice(log, analysis.incidents);
  }
  const Match* renderer = log.fact("renders");
  std::erase_if(lines, [&](const Match& line) {
    return (renderer != nullptr && line.begin < renderer->begin) || log.is_warning(line) ||
           log.follows(line, "aside") || log.holds_any(line, {"noise", "warning", "guesses"}) ||
           log.follows(line, "noise");
  });
  for (Match line : lines) {
    if (const Claim* claim = read_line(log, line); claim != nullptr && !claim->causes.empty()) {
      analysis.incidents.push_back(
          incident_of_claim(log, line, *claim, Incident::Weight::last_word));
      return;
    }
  }
  if (auto refused = refused_input(log, lines)) {
    analysis.incidents.push_back(std::move(*refused));
  } else if (!analysis.unexplained_exception) {
    note_unread_failure(log, lines, analysis);
  }
}

}  // namespace gpuwhy::logs
