// The loader's errors and the frameworks' version checks become needs, as a replay would give them.
#include "formats/text.hpp"
#include "startup/log/leads.hpp"

#include <array>

namespace gpuwhy::startup {
namespace {

using Kind = LoadFailure::Kind;
using Weight = Lead::Weight;

constexpr size_t kMostLibraries = 32;

std::string library_of(const Sighting& sighting) {
  return std::string(base_name(sighting.text("library")));
}

Need failed_need(const Lead& lead, Kind kind, const std::string& library) {
  Need need{.framework = lead.framework,
            .name = std::string(base_name(library)),
            .failure = LoadFailure()};
  need.failure->kind = kind;
  need.failure->lookup.name = need.name;
  need.failure->lookup.place.stage = FoundBy::unseen;
  need.failure->path = kind == Kind::not_found ? "" : library;
  return need;
}

void add_need(const Log& log, Need need, Lead& lead) {
  if (lead.readings.empty()) {
    lead.readings.push_back(begin_reading(log, lead));
  }
  lead.readings.front().outcome.needs.push_back(std::move(need));
}

// What a list of packages shows of the library, or else the CUDA that torch has brought.
void add_listed_copies(const Log& log, Need& need, Lead& lead) {
  const tables::Family* family = tables::family_of(need.name);
  const auto add = [&](const std::string& name, const Release& release, const Sighting& source) {
    if (std::ranges::count(need.copies, name, &Copy::name) == 0) {
      need.copies.push_back({name, name, "", release, ""});
      lead.quotes.push_back(log.quote(source));
    }
  };
  for (const Sighting* listed : family != nullptr ? log.all("release") : Sightings()) {
    const std::string package = listed->text("name");
    const Version version = listed->version("version").value_or(Version());
    if (family->is_own_package(package)) {
      add(std::string(before(need.name, ".so")) + ".so." + version.first(1).text(),
          {version, "", {{package, version.text()}}, ""}, *listed);
    }
  }
  if (const auto cuda = cuda_of(log, "torch"); family != nullptr && need.copies.empty() && cuda &&
                                               family->suffixes.contains(cuda->part(0))) {
    const std::string name =
        std::string(before(need.name, ".so")) + ".so." + family->suffixes.at(cuda->part(0));
    need.copies.push_back(
        {name, name, "", {{}, "", {{"torch", "for CUDA " + cuda->text()}}, ""}, ""});
  }
  // "libcudart.so.11.0" is what every CUDA 11 calls it.
  for (Copy& copy : need.copies) {
    copy.name = need.name.starts_with(copy.name + ".") ? need.name : copy.name;
  }
}

bool is_part_of_torch(std::string_view library) {
  return library.starts_with("libtorch") || library.starts_with("libc10");
}

// "Failed to load library A with error: B: cannot open shared object file" is about B.
bool only_passes_on(const Log& log, const Sighting& sighting) {
  constexpr size_t kSameSentence = 40;
  return std::ranges::any_of(
      std::array{"not-found", "unusable", "no-symbol", "no-version"}, [&](const char* meaning) {
        const Sightings& all = log.all(meaning);
        const auto next = std::ranges::upper_bound(all, sighting.begin, {}, &Sighting::begin);
        return next != all.end() && (*next)->begin < sighting.end + kSameSentence &&
               (library_of(**next) != library_of(sighting) || meaning != sighting.sign->means) &&
               log.quote(sighting).line == log.quote(**next).line;
      });
}

Weight weight_of_absence(const Log& log, const Sighting& sighting) {
  const std::string name = library_of(sighting);
  if (name.starts_with("libcupti") && log.package_of(sighting) == "tensorflow") {
    return Weight::warning;  // Only its profiler needs that.
  }
  const bool is_confirmed = std::ranges::any_of(log.all("not-found"), [&](const Sighting* each) {
    return !each->values.contains("loose") && library_of(*each) == name;
  });
  return is_confirmed ? Weight::cause : Weight::symptom;
}

void add_absent_libraries(const Log& log, std::vector<Lead>& leads) {
  // "Could not load dynamic library" comes before the reason, which may be another.
  std::vector<std::string> seen;
  for (const char* meaning : {"unusable", "no-symbol", "no-version"}) {
    for (const Sighting* other : log.firsts(meaning)) {
      seen.insert(seen.end(), {library_of(*other), std::string(base_name(other->text("file")))});
    }
  }
  std::vector<Lead> found;
  for (const Sighting* sighting : log.all("not-found")) {
    const std::string name = library_of(*sighting);
    if (log.follows(*sighting, "noise") && seen.size() < kMostLibraries / 2) {
      add_once(seen, name);
    }
    if (has(seen, name) || log.follows(*sighting, "noise") || is_part_of_driver(name) ||
        only_passes_on(log, *sighting) || seen.size() >= kMostLibraries) {
      continue;
    }
    seen.push_back(name);
    if (const Sighting* path = log.last_before(*sighting, "source-path", 0);
        path != nullptr && !contains(path->text("folder"), "-packages")) {
      leads.push_back(
          weigh(log, *sighting,
                {{"package-shadowed", "library-missing"},
                 "the " + path->text("name") + " that was imported is in " + path->text("folder") +
                     ", and has not been built",
                 "start Python outside that folder and take it out of PYTHONPATH, or build it"},
                Weight::cause));
      continue;
    }
    if (is_part_of_torch(name)) {
      leads.push_back(
          weigh(log, *sighting,
                {{"package-skew", "cpu-only-build"},
                 "{who} was built for another torch, which has a {title}",
                 "install torch and {package} together, from one index, or build {package} again"},
                Weight::cause));
      continue;
    }
    Lead next = log.begin_lead(*sighting, weight_of_absence(log, *sighting));
    Lead* lead = find_where(found, [&](const Lead& each) {
      return each.framework == next.framework && each.weight == next.weight;
    });
    const bool is_first = lead == nullptr;
    lead = is_first ? &found.emplace_back(std::move(next)) : lead;
    Need need = failed_need(*lead, Kind::not_found, name);
    add_listed_copies(log, need, *lead);
    const bool may_be_other_major =
        need.copies.empty() && tables::family_of(name) != nullptr && contains(name, ".so.");
    add_need(log, std::move(need), *lead);
    if (is_first && may_be_other_major) {
      add_readings(log, *sighting,
                   {{"library-wrong-major"},
                    "",
                    "install a build of {package} for the CUDA and cuDNN that are installed"},
                   *lead);
    }
  }
  leads.insert(leads.end(), found.begin(), found.end());
}

// The library that should have had a symbol, by the symbol's version or else by its name.
std::string provider_of(const Sighting& sighting) {
  const std::string symbol = lowered(sighting.text("symbol"));
  const std::string version = sighting.text("name");
  if (sighting.values.contains("library") || contains(version, ".so")) {
    return sighting.values.contains("library") ? sighting.text("library") : version;
  }
  if (symbol.starts_with("_znst") || symbol.starts_with("_zst") || symbol.starts_with("_znkst") ||
      version.starts_with("GLIBCXX")) {
    return "libstdc++.so.6";
  }
  const std::string_view name =
      std::string_view(symbol).substr(std::min(symbol.find_first_not_of('_'), symbol.size()));
  const tables::Family* family = find_where(tables::families(), [&](const tables::Family& each) {
    return !each.belongs_to_driver() && name.starts_with(each.key == "cudart" ? "cuda" : each.key);
  });
  return family != nullptr ? family->files.front() + ".so" : "";
}

bool is_driver_function(const std::string& symbol) {
  return symbol.starts_with("nvml") ||
         (symbol.starts_with("cu") && symbol.size() > 2 && symbol[2] < 'a');
}

Lead lead_of_symbol(const Log& log, const Sighting& sighting) {
  const std::string symbol = sighting.text("symbol");
  const std::string provider = provider_of(sighting);
  if (contains(sighting.text("file"), "/stubs/")) {
    return weigh(log, sighting, {{"driver-stub"}, ""}, Weight::cause);
  }
  if (is_driver_function(symbol) || is_part_of_driver(base_name(sighting.text("file")))) {
    return weigh(log, sighting,
                 {{"driver-too-old", "driver-stub"},
                  "{who} calls {symbol}, which this driver does not have"},
                 Weight::cause);
  }
  if (provider == "libstdc++.so.6") {
    return weigh(
        log, sighting,
        {{"system-runtime-too-old"}, "{who} needs a newer libstdc++ than the one that it got"},
        Weight::cause);
  }
  if (provider.empty() && !is_torch_symbol(symbol) &&
      tables::family_of(sighting.text("file")) == nullptr) {
    return weigh(
        log, sighting,
        {{"package-skew", "library-mixed"},
         "{who} was built for other releases of the packages or the Python that it links with"},
        Weight::cause);
  }
  Lead lead = log.begin_lead(sighting, Weight::cause);
  Need need = failed_need(lead, Kind::symbol_missing, provider);
  need.failure->lookup.requested_by = sighting.text("file");
  need.failure->detail = symbol;
  add_need(log, std::move(need), lead);
  return lead;
}

// JAX prints each library's version as the number that the library gives.
Version decoded_version(const std::string& family, const Version& printed) {
  const int number = printed.part(0);
  if (printed.size() > 1 || number < 1000) {
    return printed;
  }
  if (family == "cudart") {
    return from_cuda_number(number);
  }
  return family == "cudnn" || family == "cublas"
             ? from_cudnn_number(number)
             : Version{number / 1000, number % 1000 / 100, number % 100};
}

// An old cuDNN that nobody installed on purpose is, as a rule, the one inside torch.
void suspect_torch(Need& need) {
  const Version& found = *need.got->release.version;
  const tables::Build* build =
      find_where(tables::official_builds(), [&](const tables::Build& each) {
        return each.framework == "torch" && found.first(each.cudnn.size()) == each.cudnn;
      });
  if (build != nullptr && need.framework != "torch") {
    need.basis += ". Some of PyTorch's builds bring " + found.text() +
                  ", and a process keeps the first cuDNN that it loads";
    need.got->release.owners = {{"torch", ""}};
    need.got->on_behalf_of = "torch";
  }
}

void add_old_library(const Log& log, const Sighting& sighting, std::vector<Lead>& leads) {
  const tables::Family* family = family_named(sighting);
  if (family == nullptr || sighting.version("found") == Version()) {
    return;
  }
  if (family->key == "cupti") {
    leads.push_back(weigh(log, sighting,
                          {{"library-too-old"}, "{who} got an older CUPTI than it was built with"},
                          Weight::cause));
    return;
  }
  const Version needed =
      decoded_version(family->key, sighting.version("needed").value_or(Version()));
  Lead& lead = leads.emplace_back(log.begin_lead(sighting, Weight::cause));
  Need need{.framework = lead.framework,
            .name = family->files.front() + ".so." + needed.first(1).text(),
            .range = VersionRange::compatible_with(needed),
            .basis = "it was built with " + family->title + " " + needed.text(),
            .got = Load()};
  need.got->release.version =
      decoded_version(family->key, sighting.version("found").value_or(Version()));
  need.got->on_behalf_of = lead.framework;
  if (family->key == "cudnn") {
    suspect_torch(need);
  }
  add_need(log, std::move(need), lead);
}

}  // namespace

void add_library_leads(const Log& log, std::vector<Lead>& leads) {
  add_absent_libraries(log, leads);
  for (const auto& [meaning, kind] :
       {std::pair("unusable", Kind::unusable), std::pair("no-version", Kind::version_missing)}) {
    for (const Sighting* sighting : log.firsts(meaning)) {
      Lead& lead = leads.emplace_back(log.begin_lead(*sighting, Weight::cause));
      Need need = failed_need(lead, kind, sighting->text("library"));
      need.failure->lookup.requested_by = sighting->text("file");
      need.failure->detail = sighting->text(kind == Kind::unusable ? "text" : "symbol");
      add_need(log, std::move(need), lead);
    }
  }
  // The first may be in an optional extension, and a later one fatal.
  std::vector<bool> seen;
  for (const Sighting* sighting : log.all("no-symbol")) {
    if (const bool aside = log.follows(*sighting, "aside");
        !has(seen, aside) && !contains(sighting->text("file"), "libbitsandbytes_cpu")) {
      seen.push_back(aside);
      leads.push_back(lead_of_symbol(log, *sighting));
    }
  }
  for (const Sighting* sighting : log.firsts("too-old")) {
    add_old_library(log, *sighting, leads);
  }
}

}  // namespace gpuwhy::startup
