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
  LogDecoder(const LogDecoder&) = delete;
  LogDecoder& operator=(const LogDecoder&) = delete;
  ~LogDecoder();

  // False once no more can be read.
  bool feed(std::string_view bytes);
  void finish();

  // Why it is no log at all, such as "it is a zip archive".
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  // Its compressed data ends early, or is damaged. What came before that was passed on.
  [[nodiscard]] bool is_cut_short() const { return cut_short_; }

 private:
  void begin();
  void inflate(std::string_view bytes);
  void pass_on(std::string_view text);

  std::function<void(std::string_view)> take_;
  std::string held_;  // The first bytes, until there are enough to tell the form.
  bool begun_ = false;
  uint64_t bytes_fed_ = 0;
  uint64_t bytes_passed_on_ = 0;
  std::unique_ptr<z_stream_s> gzip_;
  bool between_members_ = false;
  bool cut_short_ = false;
  bool text_begun_ = false;
  std::string wide_;  // For UTF-16: its byte order mark, then what is not yet a whole character.
  std::string refusal_;
};

}  // namespace gpuwhy
