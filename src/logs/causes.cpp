// Ranks the possible causes of a message by the other facts in the log.
#include "logs/incidents.hpp"
#include "logs/remedies.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Codes = std::initializer_list<Code>;
const Codes kMemory{Code::memory_preallocation, Code::memory_exhausted};
const Codes kNotLoaded{Code::library_missing, Code::library_wrong_major, Code::library_unloadable};

class CauseRanker {
 public:
  CauseRanker(const Log& log, const Match& match, std::vector<Code>& causes, Incident& incident)
      : log_(log), match_(match), causes_(causes), incident_(incident) {}

  void consider_memory() {
    // Keras runs on one of the frameworks that have a pool.
    const bool has_pool = incident_.framework.empty()
                              ? log_.fact("xla") != nullptr
                              : preallocates(incident_.framework) || incident_.framework == "keras";
    if (!has_pool && has(causes_, Code::memory_preallocation)) {
      rule_out({Code::memory_preallocation});
      if (std::ranges::any_of(log_.packages(), preallocates)) {
        add_once(causes_, Code::memory_preallocation);
      }
    }
    if (incident_.framework == "tensorflow" && has(causes_, Code::memory_preallocation)) {
      // TensorFlow starts the GPU only with every library loaded, and takes nearly all its memory.
      rule_out(kNotLoaded);
      favour({Code::memory_preallocation});
    }
    if (const Match* figures = log_.fact("free")) {
      const Gpu gpu{.name = "", .free_bytes = figures->bytes("free")};
      if (gpu.free_bytes >= kGibibyte) {
        rule_out(kMemory, figures);
      } else if (is_full(gpu) && favour(kMemory, figures)) {
        std::erase_if(causes_, [](Code code) { return !has(kMemory, code); });
      }
    }
    if (const Match* start = log_.fact("room");
        start != nullptr && start->bytes("room") < kGibibyte) {
      favour({Code::memory_exhausted}, start);
    }
    if (const Match* table = log_.fact("used");
        table != nullptr && *table->bytes("used") > *table->bytes("total") / 10 * 9) {
      favour({Code::memory_exhausted}, table);
    }
  }

  void consider_driver() {
    const auto supported = cuda_of_driver(log_);
    const auto needed = cuda_of(log_, incident_.framework);
    const Match* driver = log_.fact("driver");
    if (supported && supported->part(0) >= needed.value_or(Version{13}).part(0)) {
      rule_out({Code::driver_too_old}, driver);
    } else if (supported && (needed || *supported < Version{12})) {
      favour({Code::driver_too_old}, driver);
    }
    if (const Match* visible = log_.fact("visible")) {
      favour({Code::no_device}, visible);
    }
    if (needed) {
      rule_out({Code::cpu_only_build});
    }
  }

  void consider_cudnn() {
    const tables::Family* family = family_named(match_);
    if (family == nullptr || family->key != "cudnn") {
      return;
    }
    if (const Match* loaded = log_.fact("cudnn_loaded")) {
      rule_out(kNotLoaded, loaded);
    }
    if (incident_.framework == "jax" && gets_cudnn_9_for_8()) {
      favour({Code::library_wrong_major});
    }
  }

  void consider_setting() {
    const auto likelier = code_named(match_.text("likelier"));
    if (likelier && std::ranges::any_of(words(match_.text("likelier_on")), [&](const auto& name) {
          return log_.settings().contains("on_" + name);
        })) {
      favour({*likelier});
    }
  }

 private:
  // JAX 0.4.7 to 0.4.25 need cuDNN 8 and set no upper bound. cuDNN 9 came out in February 2024.
  [[nodiscard]] bool gets_cudnn_9_for_8() const {
    const Hypothesis hypothesis = begin_hypothesis(log_, incident_);
    auto jax = Version::parse(hypothesis.outcome.frameworks.front().version);
    jax = jax ? jax : registry::find("jax")->last_for(hypothesis.world.python.version);
    const Match* date = log_.fact("date");
    const bool has_9 = std::ranges::any_of(log_.all("release"), [](const Match* each) {
      return contains(each->text("name"), "cudnn") && each->version("version") >= Version{9};
    });
    return jax && *jax < Version{0, 4, 26} &&
           (has_9 || (causes_.front() == Code::library_missing &&
                      (date == nullptr || date->text("date") >= "2024-02")));
  }

  void cite(const Match* because) {
    if (because != nullptr) {
      incident_.quotes.push_back(log_.quote(*because));
    }
  }

  // The last cause is never ruled out.
  void rule_out(Codes codes, const Match* because = nullptr) {
    const auto is_out = [&](Code code) { return has(codes, code); };
    if (!std::ranges::all_of(causes_, is_out) && std::erase_if(causes_, is_out) > 0) {
      cite(because);
    }
  }

  bool favour(Codes codes, const Match* because = nullptr) {
    const bool any = std::stable_partition(causes_.begin(), causes_.end(), [&](Code code) {
                       return has(codes, code);
                     }) != causes_.begin();
    cite(any ? because : nullptr);
    return any;
  }

  const Log& log_;
  const Match& match_;
  std::vector<Code>& causes_;
  Incident& incident_;
};

std::string subject_of(const Match& match, Code code, const std::string& framework) {
  const tables::Family* family = family_named(match);
  if (match.values.contains("subject")) {
    return match.text("subject");
  }
  if (is_about(code, Topic::library) && (family != nullptr || match.values.contains("library"))) {
    return match.values.contains("library") ? std::string(base_name(match.text("library")))
                                            : family->files.front();
  }
  for (const char* name : {"top", "dist"}) {
    if (match.values.contains(name) && is_about(code, Topic::package)) {
      return match.text(name);
    }
  }
  return is_about(code, Topic::driver) ? "libcuda.so.1" : framework;
}

}  // namespace

const tables::Family* family_named(const Match& match) {
  std::string key = lowered(match.text("family"));
  key = key == "cuda" ? "cudart" : key;
  const tables::Family* named = find_where(tables::families(), [&](const tables::Family& each) {
    return each.key == key || each.files.front() == key;
  });
  return named != nullptr ? named : tables::family_of(match.text("library"));
}

void add_hypotheses(const Log& log, const Match& match, const Claim& claim, Incident& incident) {
  for (Code code : claim.causes) {
    const CodeText& cause = text_of(code);
    const bool is_first = code == claim.causes.front();
    Hypothesis& hypothesis = incident.hypotheses.emplace_back(begin_hypothesis(log, incident));
    const Variables values = values_for(log, match, hypothesis.outcome.frameworks.front());
    const bool is_guess = incident.weight != Incident::Weight::cause && claim.causes.size() > 1;
    const std::string message =
        is_first && !claim.message.empty()
            ? claim.message + (is_guess ? ". Most likely, " + cause.guess : "")
            : cause.guess;
    const std::string advice =
        remedy_for(log, code, is_first ? claim.remedies : std::vector<std::string>(), values);
    hypothesis.outcome.problems.push_back(
        {.code = code,
         .framework = incident.framework,
         .subject = subject_of(match, code, incident.framework),
         .message = filled(message, values).value_or(cause.title),
         .fixes =
             std::vector<Fix>(advice.empty() ? 0 : 1, Manual{advice, kind_of_remedy(code, advice)}),
         .confidence = incident.weight == Incident::Weight::cause && claim.causes.size() == 1
                           ? Confidence::certain
                           : Confidence::likely});
  }
}

Incident incident_of_claim(const Log& log, const Match& match, Claim claim,
                           Incident::Weight weight) {
  Incident incident = log.begin_incident(match, weight);
  const Code expected = claim.causes.front();
  // Where the message names its cause, the other causes keep their order.
  if (weight != Incident::Weight::cause) {
    CauseRanker ranker(log, match, claim.causes, incident);
    ranker.consider_setting();
    ranker.consider_memory();
    ranker.consider_driver();
    ranker.consider_cudnn();
  }
  if (has(claim.causes, Code::package_skew) &&
      log.outside_site_packages(incident.framework) != nullptr) {
    add_once(claim.causes, Code::package_shadowed);
  }
  if (claim.causes.front() != expected) {
    claim.remedies.clear();
  }
  add_hypotheses(log, match, claim, incident);
  return incident;
}

Incident incident_of_pattern(const Log& log, const Match& match, const Pattern& pattern) {
  static const std::map<std::string, Incident::Weight> weights{
      {"complaint", Incident::Weight::cause},     {"no-code", Incident::Weight::cause},
      {"symptom", Incident::Weight::symptom},     {"echo", Incident::Weight::echo},
      {"last-word", Incident::Weight::last_word}, {"warning", Incident::Weight::warning},
      {"aftermath", Incident::Weight::echo}};
  Incident incident = incident_of_claim(
      log, match, {pattern.causes, value_of(pattern.values, "message"), pattern.remedies},
      weights.at(pattern.means));
  incident.ended_program = pattern.values.contains("failed");
  incident.is_root = pattern.values.contains("root");
  return incident;
}

}  // namespace gpuwhy::logs
