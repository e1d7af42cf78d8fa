// Python exceptions that no pattern explains. One is blamed on the program only if it is of an
// ordinary type, and neither mentions the GPU nor looks like a mismatch of packages.

#include <re2/re2.h>

#include "logs/incidents.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::logs {
namespace {

bool is_of_kind(const char* kind, const Match& exception) {
  static const toml::table names = toml_nodes::data_table("data/exceptions.toml");
  return has(toml_nodes::texts(names[kind]), exception.text("name"));
}

bool mentions_gpu(const Log& log, const Match& exception) {
  static const RE2 kWords(
      R"((?i)cuda|gpu|cudnn|cublas|nvidia|nccl|nvml|ptx|triton|driver|nvcc|\.so\b)", RE2::Latin1);
  return RE2::PartialMatch(exception.text("text"), kWords) ||
         log.inside(exception, "no-gpu-module") != nullptr;
}

// One package misses a name in another, or a framework fails while it is being imported.
bool is_skew(const Log& log, const Match& exception) {
  const std::string text = exception.text("text");
  const bool absent =
      text.starts_with("No module named") && !contains(before(after(text, "'"), "'"), ".");
  const Matches frames = log.frames_before(exception);
  const auto outside = std::ranges::find_if(frames, [](const Match* frame) {
    return !is_framework_or_backend(top_module(frame->text("name")));
  });
  const bool importing = std::any_of(frames.begin(), outside, [](const Match* frame) {
    return frame->values.contains("importing");
  });
  return !absent && (log.inside(exception, "missing-name") != nullptr ||
                     (importing && is_of_kind("ordinary", exception)));
}

}  // namespace

void add_exception(const Log& log, LogAnalysis& analysis) {
  const Match* ordinary = nullptr;
  for (const Match* exception : log.all("exception")) {
    if (is_of_kind("wrappers", *exception) || log.follows(*exception, "noise") ||
        log.follows(*exception, "aside")) {
      continue;
    }
    if (is_skew(log, *exception)) {
      analysis.incidents.push_back(incident_of_claim(
          log, *exception,
          {{Code::package_skew}, "a package expects another release of one that it imports"},
          Incident::Weight::symptom));
      return;
    }
    if (is_of_kind("ordinary", *exception) && !mentions_gpu(log, *exception)) {
      ordinary = ordinary != nullptr ? ordinary : exception;
    } else if (!analysis.unexplained_exception &&
               (ordinary == nullptr || mentions_gpu(log, *exception))) {
      analysis.unexplained_exception = log.quote(*exception);
    }
  }
  if (ordinary == nullptr && !analysis.unexplained_exception && !log.all("crash").empty()) {
    analysis.unexplained_exception = log.quote(*log.all("crash").front());
  }
  if (ordinary != nullptr && !analysis.unexplained_exception) {
    analysis.incidents.push_back(
        incident_of_claim(log, *ordinary,
                          {{Code::program_error},
                           "the program raised {name}, and nothing points to the GPU's set-up"},
                          Incident::Weight::exception));
  }
}

}  // namespace gpuwhy::logs
