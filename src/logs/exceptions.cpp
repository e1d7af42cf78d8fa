// A Python exception that no sign knows is the program's own only if nothing about it says
// otherwise.
#include <array>

#include <re2/re2.h>

#include "logs/incidents.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

// They only pass on the failure of another process or of another exception.
constexpr std::array kWrappers{"ChildFailedError",       "CalledProcessError",
                               "ProcessRaisedException", "ProcessExitedException",
                               "RayTaskError",           "Error"};
constexpr std::array kOrdinary{"ValueError",
                               "KeyError",
                               "TypeError",
                               "IndexError",
                               "NameError",
                               "AttributeError",
                               "AssertionError",
                               "FileNotFoundError",
                               "FileExistsError",
                               "ModuleNotFoundError",
                               "ConnectionError",
                               "HTTPError",
                               "URLError",
                               "IsADirectoryError",
                               "NotADirectoryError",
                               "ZeroDivisionError",
                               "SyntaxError",
                               "IndentationError",
                               "UnboundLocalError",
                               "RecursionError",
                               "OverflowError",
                               "JSONDecodeError",
                               "UnicodeDecodeError",
                               "UnicodeEncodeError",
                               "ValidationError",
                               "InvalidArgumentError",
                               "UnpicklingError",
                               "PicklingError",
                               "ConcretizationTypeError",
                               "TracerArrayConversionError",
                               "TracerBoolConversionError",
                               "UnexpectedTracerError"};

bool speaks_of_gpu(const Match& exception) {
  static const RE2 kWords(
      R"((?i)cuda|gpu|cudnn|cublas|nvidia|nccl|nvml|ptx|triton|driver|nvcc|\.so\b|named '(?:torch|jax|tensorflow|cupy|flash|vllm|xformers|bitsandbytes|onnxruntime))",
      RE2::Latin1);
  return RE2::PartialMatch(exception.text("text"), kWords);
}

// One package misses a name in another, or fails while it is being imported.
bool is_skew(const Log& log, const Match& exception) {
  static const RE2 kMissingName(
      R"((?:module|from|named) '(?:(?:jax|jaxlib|torch|torchvision|torchaudio|triton|tensorflow|keras|numpy|scipy|ml_dtypes|cupy|cuda|xformers|flash_attn|flax|optax)[.']))",
      RE2::Latin1);
  const std::string text = exception.text("text");
  const bool absent =
      text.starts_with("No module named") && !contains(before(after(text, "'"), "'"), ".");
  const Matches frames = log.frames_before(exception);
  const auto outside = std::ranges::find_if(frames, [](const Match* frame) {
    return replay::framework_kind(top_module(frame->text("name"))) == nullptr;
  });
  const bool importing = std::any_of(frames.begin(), outside, [](const Match* frame) {
    return frame->values.contains("importing");
  });
  return !absent && (RE2::PartialMatch(text, kMissingName) ||
                     (importing && has(kOrdinary, exception.text("name"))));
}

}  // namespace

void add_exception(const Log& log, LogAnalysis& reading) {
  const Match* ordinary = nullptr;
  for (const Match* exception : log.all("exception")) {
    const std::string name = exception->text("name");
    if (has(kWrappers, name) || log.follows(*exception, "noise") ||
        log.follows(*exception, "aside")) {
      continue;
    }
    if (is_skew(log, *exception)) {
      reading.incidents.push_back(
          weigh(log, *exception,
                {{Code::package_skew}, "a package expects another release of one that it imports"},
                Incident::Weight::symptom));
      return;
    }
    if (has(kOrdinary, name) && !speaks_of_gpu(*exception)) {
      ordinary = ordinary != nullptr ? ordinary : exception;
    } else if (!reading.strange_exception && (ordinary == nullptr || speaks_of_gpu(*exception))) {
      reading.strange_exception = log.quote(*exception);
    }
  }
  if (ordinary == nullptr && !reading.strange_exception && !log.all("crash").empty()) {
    reading.strange_exception = log.quote(*log.all("crash").front());
  }
  if (ordinary != nullptr && !reading.strange_exception) {
    reading.incidents.push_back(
        weigh(log, *ordinary,
              {{Code::program_error},
               "the program raised {name}, with no sign that the GPU's set-up is to blame"},
              Incident::Weight::exception));
  }
}

}  // namespace gpuwhy::logs
