#include "logs/log_file.hpp"

#include "formats/logs/decoder.hpp"
#include "formats/logs/phrase.hpp"
#include "formats/python/notebook.hpp"
#include "system/files.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

constexpr size_t kSniffLength = 200;

bool starts_like_notebook(std::string_view text) {
  const std::string start = squeezed(text.substr(0, kSniffLength));
  return start.starts_with("{\"cells\":") || start.starts_with("{\"nbformat") ||
         start.starts_with("{\"metadata\":");
}

std::vector<Passage> passages_of(const std::vector<CellOutput>& cells,
                                 const std::vector<Anchor>& anchors) {
  std::vector<Passage> passages;
  for (const CellOutput& cell : cells) {
    LogFilter filter(anchors);
    filter.feed(cell.text);
    for (Passage& passage : filter.finish()) {
      passages.push_back({std::move(passage.text), passage.first_line, cell.number});
    }
  }
  return passages;
}

}  // namespace

Result<LogFile> read_log(const std::string& path, const std::vector<Anchor>& anchors) {
  if (path != "-" && system::file_size(path) > limits::kLog) {
    return failure(limits::is_over(limits::kLog) + "; pipe its end through tail");
  }
  LogFile log;
  LogFilter filter(anchors);
  std::string unfiltered;  // Kept for as long as this may be a notebook.
  bool may_be_notebook = true;
  LogDecoder decoder([&](std::string_view text) {
    log.is_empty = log.is_empty && trimmed(text).empty();
    filter.feed(text);
    if (may_be_notebook) {
      unfiltered += text;
      may_be_notebook =
          unfiltered.size() < kSniffLength ||
          (starts_like_notebook(unfiltered) && unfiltered.size() <= limits::kTextFile);
    }
  });
  if (auto read =
          system::read_chunks(path, [&](std::string_view bytes) { return decoder.feed(bytes); });
      !read) {
    return failure(read.error());
  }
  decoder.finish();
  log.is_cut_short = decoder.is_cut_short();
  if (!decoder.refusal().empty() || (log.is_cut_short && log.is_empty)) {
    return failure(decoder.refusal().empty() ? "its gzip data is damaged" : decoder.refusal());
  }
  if (starts_like_notebook(unfiltered)) {
    // As plain text, its source would be read as if it had been printed.
    const auto cells = may_be_notebook ? parse_notebook_outputs(unfiltered)
                                       : failure(limits::is_over(limits::kTextFile));
    if (cells) {
      log.passages = passages_of(*cells, anchors);
      return log;
    }
    if (contains(unfiltered, "\"cell_type\"")) {
      return failure("it starts like a notebook, but " + cells.error());
    }
  }
  log.passages = filter.finish();
  return log;
}

}  // namespace gpuwhy::logs
