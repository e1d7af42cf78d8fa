// A message with several possible causes is held against all else that the log tells.
#include "formats/text.hpp"
#include "startup/log/leads.hpp"

namespace gpuwhy::startup {
namespace {

using Codes = std::initializer_list<std::string_view>;
const Codes kMemory{"memory-preallocation", "memory-exhausted"};
const Codes kNotLoaded{"library-missing", "library-wrong-major", "library-unloadable"};

class Scales {
 public:
  Scales(const Log& log, const Sighting& sighting, std::vector<std::string>& causes, Lead& lead)
      : log_(log), sighting_(sighting), causes_(causes), lead_(lead) {}

  void weigh_memory() {
    const auto uses = [&](const char* name) { return has(log_.packages(), name); };
    const bool is_xla = lead_.framework.empty()
                            ? log_.fact("xla") != nullptr
                            : lead_.framework == "jax" || lead_.framework == "tensorflow" ||
                                  lead_.framework == "keras";
    if (!is_xla && has(causes_, "memory-preallocation")) {
      rule_out({"memory-preallocation"});
      if (uses("jax") || uses("tensorflow")) {
        add_once(causes_, std::string("memory-preallocation"));
      }
    }
    if (lead_.framework == "tensorflow" && has(causes_, "memory-preallocation")) {
      // It takes no GPU before it has loaded every library, and then nearly all the memory.
      rule_out(kNotLoaded);
      favour({"memory-preallocation"});
    }
    if (const Sighting* figures = log_.fact("free")) {
      const Gpu gpu{.name = "", .free_bytes = figures->bytes("free")};
      if (gpu.free_bytes >= kGibibyte) {
        rule_out(kMemory, figures);
      } else if (is_full(gpu) && favour(kMemory, figures)) {
        std::erase_if(causes_, [](const std::string& code) { return !has(kMemory, code); });
      }
    }
    if (const Sighting* start = log_.fact("room");
        start != nullptr && start->bytes("room") < kGibibyte) {
      favour({"memory-exhausted"}, start);
    }
    if (const Sighting* table = log_.fact("used");
        table != nullptr && *table->bytes("used") > *table->bytes("total") / 10 * 9) {
      favour({"memory-exhausted"}, table);
    }
  }

  void weigh_driver() {
    const auto supported = cuda_of_driver(log_);
    const auto needed = cuda_of(log_, lead_.framework);
    const Sighting* driver = log_.fact("driver");
    if (supported && supported->part(0) >= needed.value_or(Version{13}).part(0)) {
      rule_out({"driver-too-old"}, driver);
    } else if (supported && (needed || *supported < Version{12})) {
      favour({"driver-too-old"}, driver);
    }
    if (const Sighting* visible = log_.fact("visible")) {
      favour({"no-device"}, visible);
    }
    if (needed) {
      rule_out({"cpu-only-build"});
    }
  }

  void weigh_cudnn() {
    const tables::Family* family = family_named(sighting_);
    if (family == nullptr || family->key != "cudnn") {
      return;
    }
    if (const Sighting* loaded = log_.fact("cudnn_loaded")) {
      rule_out(kNotLoaded, loaded);
    }
    if (lead_.framework == "jax" && gets_cudnn_9_for_8()) {
      favour({"library-wrong-major"});
    }
  }

 private:
  // JAX 0.4.7 to 0.4.25 need cuDNN 8 and set no upper bound. cuDNN 9 came out in February 2024.
  [[nodiscard]] bool gets_cudnn_9_for_8() const {
    const Reading reading = begin_reading(log_, lead_);
    auto jax = Version::parse(reading.outcome.frameworks.front().version);
    jax = jax ? jax : tables::last_jax_for(reading.world.python.version);
    const Sighting* date = log_.fact("date");
    const bool has_9 = std::ranges::any_of(log_.all("release"), [](const Sighting* each) {
      return contains(each->text("name"), "cudnn") && each->version("version") >= Version{9};
    });
    return jax && *jax < Version{0, 4, 26} &&
           (has_9 || (causes_.front() == "library-missing" &&
                      (date == nullptr || date->text("date") >= "2024-02")));
  }

  void cite(const Sighting* because) {
    if (because != nullptr) {
      lead_.quotes.push_back(log_.quote(*because));
    }
  }

  // The last cause is never ruled out.
  void rule_out(Codes codes, const Sighting* because = nullptr) {
    const auto is_out = [&](const std::string& code) { return has(codes, code); };
    if (!std::ranges::all_of(causes_, is_out) && std::erase_if(causes_, is_out) > 0) {
      cite(because);
    }
  }

  bool favour(Codes codes, const Sighting* because = nullptr) {
    const bool any =
        std::stable_partition(causes_.begin(), causes_.end(), [&](const std::string& code) {
          return has(codes, code);
        }) != causes_.begin();
    cite(any ? because : nullptr);
    return any;
  }

  const Log& log_;
  const Sighting& sighting_;
  std::vector<std::string>& causes_;
  Lead& lead_;
};

Variables words_for(const Log& log, const Sighting& sighting, const FrameworkUse& framework) {
  Variables values = sighting.values;
  const tables::Family* family = family_named(sighting);
  values["who"] = framework.title;
  const Version python = log.version("python").value_or(Version());
  const auto last_jax = tables::last_jax_for(python);
  values["newer_jax"] =
      framework.name == "jax" && last_jax && !tables::behaves("jax.on-pypi-with-cudnn-9", *last_jax)
          ? ". A newer JAX needs a newer Python: " + last_jax->text() + " is the last for Python " +
                python.text()
          : "";
  values["package"] = framework.name.empty() ? "the package" : framework.name;
  values["title"] = values["family"] = family != nullptr ? family->title : "a CUDA library";
  if (sighting.values.contains("library")) {
    values["title"] = base_name(sighting.text("library"));
  }
  return values;
}

std::string filled(std::string text, const Variables& values) {
  for (const auto& [name, value] : values) {
    text = replaced(std::move(text), "{" + name + "}", value);
  }
  return text;
}

std::string subject_of(const Sighting& sighting, const std::string& code,
                       const std::string& framework) {
  const tables::Family* family = family_named(sighting);
  if (sighting.values.contains("subject")) {
    return sighting.text("subject");
  }
  if (code.starts_with("library-") && (family != nullptr || sighting.values.contains("library"))) {
    return sighting.values.contains("library") ? std::string(base_name(sighting.text("library")))
                                               : family->files.front();
  }
  return code.starts_with("driver-") ? "libcuda.so.1" : framework;
}

}  // namespace

const tables::Family* family_named(const Sighting& sighting) {
  std::string key = lowered(sighting.text("family"));
  key = key == "cuda" ? "cudart" : key;
  const tables::Family* named = find_where(tables::families(), [&](const tables::Family& each) {
    return each.key == key || each.files.front() == key;
  });
  return named != nullptr ? named : tables::family_of(sighting.text("library"));
}

void add_readings(const Log& log, const Sighting& sighting, const Claim& claim, Lead& lead) {
  for (const std::string& code : claim.causes) {
    const tables::Cause& cause = tables::cause(code);
    const bool is_first = &code == claim.causes.data();
    Reading& reading = lead.readings.emplace_back(begin_reading(log, lead));
    const Variables values = words_for(log, sighting, reading.outcome.frameworks.front());
    const bool is_guess = lead.weight != Lead::Weight::cause && claim.causes.size() > 1;
    const std::string message =
        is_first && !claim.message.empty()
            ? claim.message + (is_guess ? ". Most likely, " + cause.guess : "")
            : cause.guess;
    reading.outcome.objections.push_back(
        {.code = code,
         .framework = lead.framework,
         .subject = subject_of(sighting, code, lead.framework),
         .message = filled(message, values),
         .remedy = filled(is_first && !claim.remedy.empty() ? claim.remedy : cause.remedy, values),
         .confidence = lead.weight == Lead::Weight::cause && claim.causes.size() == 1
                           ? Confidence::certain
                           : Confidence::likely,
         .remedy_kind = cause.kind});
  }
}

Lead weigh(const Log& log, const Sighting& sighting, Claim claim, Lead::Weight weight) {
  Lead lead = log.begin_lead(sighting, weight);
  const std::string expected = claim.causes.front();
  // Where the message names its cause, the others only stand by.
  if (weight != Lead::Weight::cause) {
    Scales scales(log, sighting, claim.causes, lead);
    scales.weigh_memory();
    scales.weigh_driver();
    scales.weigh_cudnn();
  }
  if (has(claim.causes, "package-skew") && log.outside_site_packages(lead.framework) != nullptr) {
    add_once(claim.causes, std::string("package-shadowed"));
  }
  claim.remedy = claim.causes.front() == expected ? claim.remedy : "";
  add_readings(log, sighting, claim, lead);
  return lead;
}

Lead lead_of_sign(const Log& log, const Sighting& sighting, const tables::Sign& sign) {
  static const std::map<std::string, Lead::Weight> weights{
      {"complaint", Lead::Weight::cause},     {"no-code", Lead::Weight::cause},
      {"symptom", Lead::Weight::symptom},     {"echo", Lead::Weight::echo},
      {"last-word", Lead::Weight::last_word}, {"warning", Lead::Weight::warning}};
  Lead lead =
      weigh(log, sighting,
            {sign.causes, value_of(sign.values, "message"), value_of(sign.values, "remedy")},
            weights.at(sign.means));
  lead.ended_program = sign.values.contains("failed");
  return lead;
}

}  // namespace gpuwhy::startup
