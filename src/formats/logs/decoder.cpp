#include "formats/logs/decoder.hpp"

#include <array>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy {
namespace {

constexpr size_t kLongestMark = 8;

std::string refusal_of(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> kMarks{{
      {"\177ELF", "a program or a library"},
      {"PK\3\4", "a zip archive; unpack it first"},
      {"\3757zXZ", "compressed with xz; pipe it through xzcat"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat"},
      {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
      {"\x89PNG", "a picture; copy the text itself"},
      {"\xFF\xD8\xFF", "a picture; copy the text itself"},
      {"%PDF-", "a PDF; copy the text itself"},
  }};
  const auto* mark =
      find_where(kMarks, [&](const auto& each) { return start.starts_with(each.first); });
  return mark != nullptr ? std::string("it is ") + mark->second : "";
}

}  // namespace

LogDecoder::LogDecoder(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

LogDecoder::~LogDecoder() {
  if (gzip_) {
    inflateEnd(gzip_.get());
  }
}

bool LogDecoder::feed(std::string_view bytes) {
  if (!begun_) {
    held_ += bytes;
    if (held_.size() >= kLongestMark) {
      begin();
    }
  } else if (gzip_) {
    inflate(bytes);
  } else {
    pass_on(bytes);
  }
  return refusal_.empty() && !cut_short_;
}

void LogDecoder::begin() {
  constexpr int kGzipHeader = 16;
  begun_ = true;
  if (held_.starts_with("\x1F\x8B")) {
    gzip_ = std::make_unique<z_stream>();
    inflateInit2(gzip_.get(), MAX_WBITS + kGzipHeader);
  }
  feed(std::exchange(held_, ""));
}

void LogDecoder::finish() {
  if (!begun_) {
    begin();
  }
  cut_short_ = cut_short_ || (gzip_ && !between_members_);
}

// Files that were appended to hold several members, and some tools pad the end.
void LogDecoder::inflate(std::string_view bytes) {
  bytes_fed_ += bytes.size();
  std::string text(size_t{256} << 10, '\0');
  gzip_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  gzip_->avail_in = static_cast<uInt>(bytes.size());
  for (bool more = !bytes.empty(); more && refusal_.empty();) {
    if (between_members_ && *gzip_->next_in == 0) {
      return;
    }
    gzip_->next_out = reinterpret_cast<Bytef*>(text.data());
    gzip_->avail_out = static_cast<uInt>(text.size());
    const int status = ::inflate(gzip_.get(), Z_NO_FLUSH);
    pass_on({text.data(), text.size() - gzip_->avail_out});
    if (bytes_passed_on_ > limits::kGzipGrowthFrom &&
        bytes_passed_on_ > limits::kGzipGrowth * (bytes_fed_ - gzip_->avail_in)) {
      refusal_ = "it unpacks to over " + std::to_string(limits::kGzipGrowth) +
                 " times its size; if it is a log, pipe it through zcat";
    }
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(gzip_.get());
    }
    cut_short_ = status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
    more = !cut_short_ && (gzip_->avail_in > 0 || (gzip_->avail_out == 0 && !between_members_));
  }
}

void LogDecoder::pass_on(std::string_view text) {
  if (!text.empty() && !std::exchange(text_begun_, true)) {
    refusal_ = refusal_of(text);
    wide_ = is_utf16(text) ? text.substr(0, 2) : "";
    text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : wide_.size());
  }
  bytes_passed_on_ += text.size();
  if (bytes_passed_on_ > limits::kLog) {
    refusal_ = limits::is_over(limits::kLog);
  }
  if (wide_.empty()) {
    take_(text);
    return;
  }
  wide_ += text;
  size_t whole = wide_.size() / 2 * 2;
  const auto high = static_cast<uint8_t>(wide_[whole - (wide_[0] == '\xFF' ? 1 : 2)]);
  whole -= whole > 2 && (high & 0xFCU) == 0xD8 ? 2 : 0;
  take_(decoded(wide_.substr(0, whole)));
  wide_.erase(2, whole - 2);
}

}  // namespace gpuwhy
