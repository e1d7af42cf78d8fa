// Which errors only follow from another, by where they stand in the log.
#include "logs/incidents.hpp"
#include "logs/remedies.hpp"
#include "logs/traceback.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

bool is_failure(const Incident& incident) {
  return incident.weight < Weight::warning && incident.weight != Weight::description;
}

// Absent where a rule decides the code.
std::optional<Code> claimed_code(const Incident& incident) {
  const auto& problems = incident.hypotheses.front().outcome.problems;
  return problems.empty() ? std::nullopt : std::optional(problems.front().code);
}

// A compiler goes on after its first error, and the rest are mostly that one's doing.
void follow_first_compiler_error(const Log& log, std::vector<Incident>& incidents) {
  const Matches& errors = log.all("compiler-error");
  // CMake says that its test program failed, and then quotes the compiler.
  const bool is_quoted = !errors.empty() && errors.front()->values.contains("of_cmake") &&
                         log.holds_any(*errors.front(), {"symptom"});
  for (Incident& incident : incidents) {
    const auto next = std::ranges::upper_bound(errors, incident.at, {}, &Match::begin);
    const bool is_later_error =
        next - errors.begin() > (is_quoted ? 2 : 1) && incident.at < (*std::prev(next))->end;
    if (is_later_error && incident.weight == Weight::cause) {
      incident.weight = Weight::symptom;
    }
  }
}

// CMake reports all that it does not find, and stops only for what the project requires.
void pass_build_probes(const Log& log, std::vector<Incident>& incidents) {
  const Matches& errors = log.all("compiler-error");
  for (Incident& incident : incidents) {
    if (!is_failure(incident) ||
        !log.holds_any({.begin = incident.at, .end = incident.at + 1, .values = {}}, {"probe"})) {
      continue;
    }
    if (!errors.empty() && incident.at < errors.back()->begin) {
      incident.weight = Weight::echo;
    } else if (log.fact("configured") != nullptr) {
      incident.weight = Weight::warning;
    }
  }
}

// The kernel's log and a container's runtime know more than the programs that they fail. And where
// the kernel module was being built, a compiler's errors are about that.
void follow_machine(std::vector<Incident>& incidents) {
  if (std::ranges::none_of(incidents, &Incident::is_root)) {
    return;
  }
  const bool lacks_module = std::ranges::any_of(incidents, [](const Incident& each) {
    return each.is_root && claimed_code(each) == Code::kernel_module_missing;
  });
  for (Incident& incident : incidents) {
    const auto code = claimed_code(incident);
    const bool is_about_machine = code ? is_about(*code, Topic::driver) ||
                                             is_about(*code, Topic::device) ||
                                             (lacks_module && is_about(*code, Topic::compiler))
                                       : incident.hypotheses.front().outcome.driver.has_value();
    if (!incident.is_root && is_about_machine && incident.weight == Weight::cause) {
      incident.weight = Weight::echo;
    }
  }
}

// A program that dies of an import had got past what it only warned of. A library, a package or
// a compiler that it missed may well be why the import fails, though.
void pass_warnings(const Log& log, std::vector<Incident>& incidents) {
  const Incident* fatal =
      find_where(incidents, [](const Incident& each) { return each.is_import_error; });
  for (Incident& incident : incidents) {
    const auto code = claimed_code(incident);
    const bool is_its_library = code && is_about(*code, Topic::library) && fatal != nullptr &&
                                fatal->framework == incident.framework;
    const bool may_be_why =
        code ? is_about(*code, Topic::package) || is_about(*code, Topic::compiler) || is_its_library
             : !incident.hypotheses.front().outcome.needs.empty();
    if (fatal != nullptr && is_failure(incident) && incident.at < fatal->at && !may_be_why &&
        log.is_warning({.begin = incident.at, .values = {}})) {
      incident.weight = Weight::warning;
    }
  }
}

// A program that has filled the GPU's memory had got past any library that it only complained of.
void pass_optional_libraries(const Log& log, std::vector<Incident>& incidents) {
  const Matches& full = log.all("out-of-memory");
  for (Incident& incident : incidents) {
    const Match place{.begin = incident.at, .end = incident.at + 1, .values = {}};
    if (!full.empty() && incident.at < full.front()->begin && is_failure(incident) &&
        !incident.hypotheses.front().outcome.needs.empty() &&
        !log.holds_any(place, {"exception"})) {
      incident.weight = Weight::warning;
    }
  }
}

// TensorFlow logs that it has no GPU, goes on with the CPU, and may then die of something else.
void pass_logged_driver_errors(const Log& log, std::vector<Incident>& incidents) {
  const Matches& exceptions = log.all("exception");
  const Match* logged = log.fact("goes_on_without_gpu");
  if (logged == nullptr || exceptions.empty() || exceptions.front()->begin < logged->begin) {
    return;
  }
  const size_t died_at = exceptions.front()->begin;
  const auto needed_gpu = [&](const Incident& each) {
    return each.at >= died_at && std::ranges::any_of(each.hypotheses, [](const Hypothesis& cause) {
             return std::ranges::count(cause.outcome.problems, Code::no_device, &Problem::code) > 0;
           });
  };
  if (std::ranges::any_of(incidents, needed_gpu) ||
      std::ranges::any_of(exceptions, [](const Match* each) { return mentions_gpu(*each); })) {
    return;
  }
  for (Incident& incident : incidents) {
    if (is_failure(incident) && incident.at < died_at &&
        incident.hypotheses.front().outcome.driver) {
      incident.weight = Weight::warning;
    }
  }
}

// A renderer tries one device after another, and may end up on NVIDIA's.
void pass_graphics_probes(const Log& log, std::vector<Incident>& incidents) {
  const Match* renderer = log.fact("renders");
  const auto is_probe = [&](const Incident& each) {
    return each.at < renderer->begin && claimed_code(each) == Code::graphics_driver_missing;
  };
  if (renderer != nullptr && log.all("crash").empty() && std::erase_if(incidents, is_probe) > 0) {
    incidents.push_back(incident_of_claim(
        log, *renderer, {{Code::harmless_message}, "it renders on the GPU, after trying others"},
        Weight::noise));
  }
}

// A pasted list of versions may show a build for the CPU that its user chose.
void allow_other_devices(const Log& log, std::vector<Incident>& incidents) {
  const Matches& exceptions = log.all("exception");
  const bool is_other_makers = log.fact("other_maker") != nullptr && gpu_of(log).name.empty();
  const bool fails_otherwise =
      !exceptions.empty() &&
      std::ranges::none_of(exceptions, [](const Match* each) { return mentions_gpu(*each); });
  // People run collect_env where it is handy, and not where the program failed.
  const bool blames_program =
      fails_otherwise && log.fact("described") != nullptr &&
      std::ranges::count(incidents, Weight::exception, &Incident::weight) > 0;
  for (Incident& incident : incidents) {
    if (incident.weight == Weight::last_word && blames_program) {
      incident.weight = Weight::warning;
    }
    if (incident.weight == Weight::description && (is_other_makers || fails_otherwise)) {
      for (FrameworkUse& framework : incident.hypotheses.front().outcome.frameworks) {
        framework.cpu_only = false;
      }
    }
  }
  std::erase_if(incidents, [&](const Incident& each) {
    return is_other_makers && log.is_warning({.begin = each.at, .values = {}}) &&
           (claimed_code(each) == Code::no_device || claimed_code(each) == Code::driver_missing);
  });
}

// Once one rank has died of the program's own error, the others' vague ones say nothing.
void follow_first_rank(const Log& log, std::vector<Incident>& incidents) {
  const Incident* own =
      find_where(incidents, [](const Incident& each) { return each.weight == Weight::exception; });
  if (own == nullptr) {
    return;
  }
  std::erase_if(incidents, [&, at = own->at](const Incident& each) {
    return is_failure(each) && each.weight != Weight::cause && each.at > at &&
           log.are_different_ranks(at, each.at);
  });
}

// A time-out or an installer's last line is the answer only where nothing came before it.
void add_aftermath(const Log& log, LogAnalysis& analysis) {
  std::vector<Incident>& incidents = analysis.incidents;
  Matches all = log.first_of_each("aftermath");
  std::erase_if(all, [&](const Match* each) {
    const std::string needed = each->text("needs");
    const bool has_own_reason =
        analysis.unexplained_exception || !log.all("compiler-error").empty();
    return log.follows(*each, "noise") ||
           (has_own_reason && each->values.contains("only_without_error")) ||
           (!needed.empty() && !values_for(log, *each, {}).contains(needed));
  });
  if (all.empty() || std::ranges::count(incidents, Weight::exception, &Incident::weight) > 0) {
    return;
  }
  // The patterns are listed from the most telling on.
  const Match& best = **std::ranges::min_element(all, {}, &Match::pattern);
  if (analysis.unexplained_at && *analysis.unexplained_at < best.begin) {
    return;
  }
  const bool has_better = std::ranges::any_of(incidents, [](const Incident& each) {
    return is_failure(each) && each.weight < Weight::last_word;
  });
  incidents.push_back(incident_of_pattern(log, best, *best.pattern));
  if (is_failure(incidents.back())) {
    incidents.back().weight = has_better ? Weight::last_word : Weight::echo;
  }
}

// Something failed, and no line says what.
void note_unexplained_ending(const Log& log, LogAnalysis& analysis) {
  const bool has_own_error =
      std::ranges::count(analysis.incidents, Weight::exception, &Incident::weight) > 0;
  for (const char* meaning : {"wrapper", "crash"}) {
    Matches signs = log.all(meaning);
    std::ranges::stable_partition(
        signs, [](const Match* each) { return each->values.contains("comes_first"); });
    const auto* sign = find_where(signs, [&](const Match* each) {
      const Match line{.begin = each->begin, .end = log.line_end(*each), .values = {}};
      return !log.follows(line, "noise") && !log.follows(line, "aside");
    });
    if (sign != nullptr && !has_own_error && !analysis.unexplained_exception) {
      analysis.unexplained_exception = log.quote(**sign);
      analysis.where_to_look = (*sign)->text("message");
    }
  }
}

// A package warns that it goes on without an extension, and then its own import dies all the same.
void blame_warning_of_import(const Log& log, std::vector<Incident>& incidents) {
  for (Incident& incident : incidents) {
    const Match place{.begin = incident.at, .end = incident.at + 1, .values = {}};
    if (!log.follows(place, "aside")) {
      continue;
    }
    constexpr size_t kWarningsPath = 100;
    const Match* aside = log.last_before(place, "aside", incident.at);
    const Match* warner = log.last_before(*aside, "frame", kWarningsPath);
    const auto imports_it = [&](const Match* call) {
      return call->begin > incident.at && call->text("function") == "<module>" &&
             dependency_of(call->text("path")) == warner->text("name");
    };
    incident.ended_program =
        incident.ended_program ||
        (warner != nullptr && std::ranges::any_of(log.all("call"), imports_it));
  }
}

// A job that hangs prints no error, so the notices of its start are no all-clear.
void note_silent_job(const Log& log, LogAnalysis& analysis) {
  const Match* launch = log.fact("launcher");
  if (launch != nullptr && !analysis.unexplained_exception && shows_only_start(log)) {
    analysis.unexplained_exception = log.quote(*launch);
    analysis.where_to_look =
        "a job starts here, and shows neither progress nor an error. If it hangs, run it with "
        "NCCL_DEBUG=INFO, and then with NCCL_P2P_DISABLE=1";
  }
}

}  // namespace

void settle_precedence(const Log& log, LogAnalysis& analysis) {
  std::vector<Incident>& incidents = analysis.incidents;
  // Whatever stops an installer, it is not the user's program.
  std::erase_if(incidents, [&](const Incident& each) {
    const Match place{.begin = each.at, .end = each.at + 1, .values = {}};
    return each.weight != Weight::exception && claimed_code(each) == Code::program_error &&
           is_near_build(log, place);
  });
  follow_first_compiler_error(log, incidents);
  pass_build_probes(log, incidents);
  follow_machine(incidents);
  allow_other_devices(log, incidents);
  pass_warnings(log, incidents);
  pass_optional_libraries(log, incidents);
  pass_logged_driver_errors(log, incidents);
  pass_graphics_probes(log, incidents);
  follow_first_rank(log, incidents);
  add_aftermath(log, analysis);
  note_unexplained_ending(log, analysis);
  if (analysis.unexplained_exception) {
    blame_warning_of_import(log, incidents);
  }
  const bool is_explained = std::ranges::any_of(incidents, [](const Incident& each) {
    return is_failure(each) || each.weight == Weight::exception || each.ended_program;
  });
  if (!is_explained && (analysis.unexplained_exception || !analysis.reaches_gpu)) {
    add_error_line(log, analysis);
    note_silent_job(log, analysis);
  }
}

}  // namespace gpuwhy::logs
