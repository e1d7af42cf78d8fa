// Turns the bytes of a log into UTF-8 as they arrive, through gzip and UTF-16.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace gpuwhy {

class LogDecoder {
 public:
  explicit LogDecoder(std::function<void(std::string_view)> take);
  ~LogDecoder();

  // False once no more can be read.
  bool feed(std::string_view bytes);
  void finish();

  // Why it cannot be read as a log, such as "it is a zip archive".
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  // Its compressed data ends early, or is damaged. The text before that point was delivered.
  [[nodiscard]] bool is_cut_short() const { return truncated_; }

 private:
  void begin();
  void inflate(std::string_view bytes);
  void emit(std::string_view text);

  std::function<void(std::string_view)> take_;
  std::string first_bytes_;  // Until there are enough to recognise the format.
  bool begun_ = false;
  uint64_t bytes_fed_ = 0;
  uint64_t bytes_emitted_ = 0;
  std::unique_ptr<z_stream_s> gzip_;
  bool between_members_ = false;
  bool truncated_ = false;
  bool text_begun_ = false;
  std::string utf16_;  // The byte order mark, then the start of an incomplete character.
  std::string refusal_;
};

}  // namespace gpuwhy
