// What a log tells, as partial Worlds and Outcomes for the rules to judge.
#pragma once

#include "formats/logs/lines.hpp"
#include "model/outcome.hpp"

namespace gpuwhy {

struct Hypothesis {
  World world;
  Outcome outcome;
};

// One thing that went wrong, however often it was printed.
struct Incident {
  // The first five are failures, and each is explained by any of an earlier weight.
  enum class Weight {
    cause,        // The message names it.
    description,  // No message does, but the versions in the log cannot work together.
    symptom,      // It has a few possible causes.
    echo,         // It often follows from one that has been printed already.
    last_word,    // It says only that the GPU was not used.
    warning,      // The program went on.
    exception,    // An ordinary one of Python's.
    noise
  };
  Weight weight = Weight::cause;
  size_t at = 0;  // Its place in the log.
  std::string framework;
  std::vector<Quote> quotes;
  std::vector<Hypothesis> hypotheses{};  // The likeliest first.
  bool ended_program = false;            // For a warning.
};

struct LogAnalysis {
  std::vector<Incident> incidents;
  Hypothesis description;             // The frameworks and the hardware that the log names.
  std::vector<std::string> packages;  // Those in its tracebacks, in order.
  std::optional<Quote> strange_exception;
  bool reaches_gpu = false;
};

}  // namespace gpuwhy
