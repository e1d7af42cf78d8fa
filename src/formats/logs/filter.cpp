#include "formats/logs/filter.hpp"

#include <algorithm>

#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kHeadAndTail = size_t{256} << 10;  // This much of each is always kept.
constexpr size_t kBuffer = size_t{4} << 20;
constexpr size_t kMostKept = size_t{2} << 20;
constexpr size_t kContext = 1200;
constexpr size_t kLongestEscape = 300;
constexpr size_t kShapeLength = 56;  // The anchor, and the name that stands before it.
constexpr int kKeptOfOneShape = 3;
constexpr size_t kShapesOfOneAnchor = 64;
constexpr int kMostMatches = 2000;

// `text` starts with ESC. Colours and cursor moves end in a letter, titles and links in BEL or
// "ESC \".
size_t escape_length(std::string_view text) {
  text = text.substr(0, kLongestEscape);
  if (text.starts_with("\x1b]")) {
    const size_t end = text.find_first_of("\a\x1b\n", 2);
    return end == std::string_view::npos
               ? 2
               : end + static_cast<size_t>(text[end] != '\n') +
                     static_cast<size_t>(text.substr(end).starts_with("\x1b\\"));
  }
  if (!text.starts_with("\x1b[")) {
    return text.starts_with("\x1b(B") ? 3 : 1;
  }
  size_t end = 2;
  while (end < text.size() && text[end] >= '0' && text[end] <= '?') {
    ++end;
  }
  return end + static_cast<size_t>(end < text.size() && text[end] >= '@');
}

// Cleans text[begin, end) in place, and returns where the clean text now ends.
size_t drop_escapes(std::string& text, size_t begin, size_t end) {
  const std::string_view all = text;
  const std::string_view part = all.substr(0, end);
  size_t to = std::min({part.find('\x1b', begin), part.find('\0', begin), end});
  size_t from = to;
  char* const bytes = text.data();
  while (from < end) {
    if (bytes[from] == '\x1b') {
      from += escape_length(all.substr(from));
    } else {
      bytes[to] = bytes[from++];
      to += static_cast<size_t>(bytes[to] != '\0');
    }
  }
  text.erase(to, from - to);
  return to;
}

size_t line_end(std::string_view text, size_t at) {
  at = std::min(at, text.size());
  const std::string_view ahead = text.substr(at, kContext);
  return at + std::min(before(ahead, "\n").size() + 1, ahead.size());
}

// A hash that ignores digits and spaces, so that repeats of one message have the same shape.
uint64_t shape_of(std::string_view line) {
  uint64_t shape = 0;
  for (const char each : line) {
    shape = each > '9' ? shape * 33 + static_cast<uint64_t>(each) : shape;
  }
  return shape;
}

}  // namespace

void LogFilter::feed(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() < kBuffer) {
    return;
  }
  clean(false);
  if (cleaned_ > searched_ + 2 * kHeadAndTail) {
    search_to(cleaned_ - kHeadAndTail);
    const size_t done = searched_ - 2 * kContext;
    count_lines_to(done);
    buffer_.erase(0, done);
    cleaned_ -= done;
    searched_ -= done;
    counted_ -= done;
  }
}

std::vector<Passage> LogFilter::finish() {
  clean(true);
  if (cleaned_ > searched_ + 2 * kHeadAndTail) {
    search_to(cleaned_ - kHeadAndTail);
  }
  keep(line_start(buffer_, searched_ - std::min(searched_, kContext), kContext), buffer_.size());
  return std::move(passages_);
}

void LogFilter::clean(bool to_the_end) {
  cleaned_ = drop_escapes(buffer_, cleaned_, buffer_.size() - (to_the_end ? 0 : kLongestEscape));
}

void LogFilter::search_to(size_t end) {
  const std::string_view text = std::string_view(buffer_).substr(0, cleaned_);
  if (!search_) {
    std::vector<std::string> texts;
    std::ranges::transform(anchors_, std::back_inserter(texts), &Anchor::text);
    search_.emplace(texts);
    seen_.resize(anchors_.size());
    keep(0, line_end(text, kHeadAndTail));
    searched_ = kHeadAndTail - kContext;
  }
  std::string_view rest = text.substr(searched_, end - searched_);
  while (const auto anchor = search_->next(rest)) {
    if (const size_t at = end - rest.size(); is_worth_keeping(*anchor, at)) {
      keep(line_start(text, at - std::min(at, kContext), kContext), line_end(text, at + kContext));
    }
  }
  searched_ = end;
}

bool LogFilter::is_worth_keeping(size_t anchor, size_t at) {
  Seen& seen = seen_[anchor];
  if (!anchors_[anchor].unlimited && ++seen.times > kMostMatches) {
    return false;
  }
  const std::string_view line =
      std::string_view(buffer_).substr(at - std::min(at, kShapeLength), kShapeLength);
  const uint64_t shape = shape_of(line.substr(line.rfind('\n') + 1));
  const auto known = seen.shapes.find(shape);
  const bool has_room = known != seen.shapes.end() ? known->second < kKeptOfOneShape
                                                   : seen.shapes.size() < kShapesOfOneAnchor;
  // The first of its kind is kept even past the size limit.
  if (!has_room || (kept_bytes_ > kMostKept && !seen.shapes.empty())) {
    return false;
  }
  ++seen.shapes[shape];
  return true;
}

void LogFilter::keep(size_t begin, size_t end) {
  count_lines_to(begin);
  if (end <= counted_) {
    return;
  }
  if (!kept_up_to_there_) {
    passages_.push_back({"", line_});
  }
  passages_.back().text.append(buffer_, counted_, end - counted_);
  kept_bytes_ += end - counted_;
  count_lines_to(end);
  kept_up_to_there_ = true;
}

void LogFilter::count_lines_to(size_t at) {
  if (at > counted_) {
    line_ += std::count(buffer_.data() + counted_, buffer_.data() + at, '\n');
    counted_ = at;
    kept_up_to_there_ = false;
  }
}

}  // namespace gpuwhy
