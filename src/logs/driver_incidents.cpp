// One fault of the driver gives several errors, of which the most telling one is taken.
#include <array>

#include "logs/incidents.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

// Statuses of cuda.h. XLA gives 303 itself where it cannot load the driver.
constexpr int kAbsent = 303;
constexpr int kInsufficient = 35;
constexpr int kNoDevice = 100;
constexpr std::array kMostTellingFirst{34,  804,       803, kAbsent, 802, kInsufficient,
                                       304, kNoDevice, 999};

struct Answer {
  int status = 0;
  const Match* match = nullptr;
};

std::vector<Answer> answers_of(const Log& log) {
  std::vector<Answer> answers;
  const auto add = [&](int status, const Match* match) {
    if (std::ranges::count(answers, status, &Answer::status) == 0 && answers.size() < 32) {
      answers.push_back({status, match});
    }
  };
  for (const char* meaning : {"status", "status-number"}) {
    for (const Match* match : log.all(meaning)) {
      add(match->version("status").value_or(Version()).part(0), match);
    }
  }
  for (const Match* match : log.all("not-found")) {
    if (is_part_of_driver(base_name(match->text("library")))) {
      // The loader's own words are the better quotation.
      std::erase_if(answers, [](const Answer& each) { return each.status == kAbsent; });
      add(kAbsent, match);
      break;
    }
  }
  return answers;
}

// The runtime says this of a driver that is absent, too.
Incident incident_of_old_driver(const Log& log, const Match& match) {
  const auto supported = cuda_of_driver(log);
  Claim claim{{Code::driver_too_old, Code::driver_missing},
              "the driver is too old for the CUDA of {who}"};
  if (match.values.contains("driver_cuda")) {
    claim = {
        {Code::driver_too_old},
        "the driver supports up to CUDA " + supported->text() + ", and {who} is for a later one",
        "without root: install a build of {package} for CUDA " + supported->first(1).text() +
            ". Or have the driver upgraded"};
  } else if (supported && supported->part(0) >=
                              cuda_of(log, log.package_of(match)).value_or(Version{13}).part(0)) {
    claim = {{Code::driver_missing, Code::driver_stub},
             "the driver is new enough, so {who} did not get its libcuda.so.1"};
  }
  Incident incident = weigh(log, match, claim, Weight::cause);
  if (const Match* driver = log.fact("driver")) {
    incident.quotes.push_back(log.quote(*driver));
  }
  return incident;
}

Incident incident_of_answer(const Log& log, const Answer& answer) {
  const Match& match = *answer.match;
  if (answer.status == kInsufficient) {
    return incident_of_old_driver(log, match);
  }
  Incident incident = log.begin_incident(match, Weight::cause);
  Hypothesis& reading = incident.hypotheses.emplace_back(begin_hypothesis(log, incident));
  DriverUse& use = reading.outcome.driver.emplace();
  use.framework = incident.framework;
  if (answer.status == kAbsent) {
    use.failure.emplace();
    return incident;
  }
  use.driver.emplace().init_status = answer.status;
  use.driver->version = log.version("driver");
  reading.world.machine.kernel_module = log.version("kernel");
  if (const Match* visible = log.fact("visible");
      visible != nullptr && answer.status == kNoDevice) {
    use.visible_devices = visible->text("visible");
    incident.quotes.push_back(log.quote(*visible));
  }
  return incident;
}

}  // namespace

bool is_part_of_driver(std::string_view library) {
  return library.starts_with("libcuda.so") || library.starts_with("libnvidia-");
}

void add_driver_incidents(const Log& log, std::vector<Incident>& incidents) {
  const std::vector<Answer> answers = answers_of(log);
  for (const int status : kMostTellingFirst) {
    if (const Answer* answer =
            find_where(answers, [&](const Answer& each) { return each.status == status; })) {
      incidents.push_back(incident_of_answer(log, *answer));
      break;
    }
  }
  // A status that came as a bare number means what its name does.
  for (const Answer& answer : answers) {
    const Pattern* pattern = find_where(patterns(), [&](const Pattern& each) {
      return value_of(each.values, "status") == std::to_string(answer.status) &&
             !each.causes.empty();
    });
    if (pattern != nullptr) {
      incidents.push_back(incident_of_pattern(log, *answer.match, *pattern));
    }
  }
}

}  // namespace gpuwhy::logs
