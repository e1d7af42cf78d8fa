// A log, from its bytes to the report on it.
#include "../input_file.hpp"
#include "../target.hpp"
#include "formats/logs/build_log.hpp"
#include "formats/logs/decoder.hpp"
#include "logs/analysis.hpp"
#include "logs/log.hpp"
#include "logs/log_file.hpp"
#include "logs/ranking.hpp"
#include "repair/repair.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

const std::vector<Anchor>& anchors() {
  static const std::vector<Anchor> anchors = logs::log_anchors();
  return anchors;
}

void explain(std::string_view input) {
  const auto file = logs::read_log(InputFile(input).path(), anchors());
  if (!file) {
    return;
  }
  const auto log = logs::analyse(file->passages);
  Diagnosis diagnosis = logs::conclude(log, logs::rank_causes(log, "job.log"), {}, {});
  const std::vector<Outcome> outcomes{log.description.outcome};
  const report::Report report{log.description.world, outcomes, diagnosis, false, true};
  require(!contains(report::as_text(report, {80}), "\x1b"), "a report has no escape sequence");
  report::as_json(report);
}

void decode_in_pieces(std::string_view input) {
  LogDecoder decoder([](std::string_view /*text*/) {});
  const size_t piece = input.size() % 7 + input.size() / 8 + 1;
  for (size_t at = 0; at < input.size() && decoder.feed(input.substr(at, piece)); at += piece) {
  }
  decoder.finish();
}

// The sieve keeps a short log whole.
void sift_repeated(std::string_view input, size_t size) {
  LogFilter filter(anchors());
  for (size_t fed = 0; fed < size; fed += input.size()) {
    filter.feed(input);
  }
  filter.finish();
}

}  // namespace

void fuzz(std::string_view input) {
  explain(input);
  decode_in_pieces(input);
  build_progress(input);
  module_missed_by_build(input);
  if (const size_t draw = std::hash<std::string_view>()(input); draw % 32 == 0 && !input.empty()) {
    sift_repeated(input, draw % 512 == 0 ? 4'500'000 : 600'000);
  }
}

}  // namespace gpuwhy
