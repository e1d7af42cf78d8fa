// Turns the loader's errors and the frameworks' version checks into Needs, as a replay gives them.
#include <array>

#include <re2/re2.h>

#include "logs/incidents.hpp"
#include "logs/remedies.hpp"
#include "logs/traceback.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Kind = LoadFailure::Kind;
using Weight = Incident::Weight;

constexpr size_t kMostLibraries = 32;

std::string library_of(const Match& match) { return std::string(base_name(match.text("library"))); }

Need failed_need(const Incident& incident, Kind kind, const std::string& library) {
  Need need{.framework = incident.framework,
            .name = std::string(base_name(library)),
            .failure = LoadFailure()};
  need.failure->kind = kind;
  need.failure->lookup.name = need.name;
  need.failure->lookup.place.stage = FoundBy::unseen;
  need.failure->path = kind == Kind::not_found ? "" : library;
  return need;
}

void add_need(const Log& log, Need need, Incident& incident) {
  if (incident.hypotheses.empty()) {
    incident.hypotheses.push_back(begin_hypothesis(log, incident));
  }
  incident.hypotheses.front().outcome.needs.push_back(std::move(need));
}

// Adds the copies of the library that a pasted list of packages shows, or else the one that torch's
// CUDA release implies.
void add_listed_copies(const Log& log, Need& need, Incident& incident) {
  const tables::Family* family = tables::family_of(need.name);
  const auto add = [&](const std::string& name, const Release& release, const Match& source) {
    if (std::ranges::count(need.copies, name, &Copy::name) == 0) {
      need.copies.push_back({name, name, "", release, ""});
      incident.quotes.push_back(log.quote(source));
    }
  };
  for (const Match* listed : family != nullptr ? log.all("release") : Matches()) {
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
bool only_relays(const Log& log, const Match& match) {
  constexpr size_t kSentenceGap = 40;
  return std::ranges::any_of(
      std::array{"not-found", "unusable", "no-symbol", "no-version"}, [&](const char* meaning) {
        const Matches& all = log.all(meaning);
        const auto next = std::ranges::upper_bound(all, match.begin, {}, &Match::begin);
        return next != all.end() && (*next)->begin < match.end + kSentenceGap &&
               (library_of(**next) != library_of(match) || meaning != match.pattern->means) &&
               log.quote(match).line == log.quote(**next).line;
      });
}

// A pattern knows more of this library than that it is absent.
bool is_overruled(const Log& log, const Match& match) {
  return std::ranges::any_of(std::array{"complaint", "symptom", "echo"}, [&](const char* meaning) {
    const Match* other = log.last_before(match, meaning, 0);
    return other != nullptr && other->values.contains("overrules");
  });
}

Weight weight_of_absence(const Log& log, const Match& match) {
  const std::string name = library_of(match);
  if (name.starts_with("libcupti") && log.package_of(match) == "tensorflow") {
    return Weight::warning;  // Only its profiler needs that.
  }
  const bool is_confirmed = std::ranges::any_of(log.all("not-found"), [&](const Match* each) {
    return !each->values.contains("loose") && library_of(*each) == name;
  });
  // One that tries several majors needs only one, and may have found that and failed otherwise.
  const bool tries_others = std::ranges::any_of(log.all("not-found"), [&](const Match* each) {
    return library_of(*each) != name && before(library_of(*each), ".so") == before(name, ".so");
  });
  const bool found_one = !log.all("no-version").empty() || !log.all("no-symbol").empty();
  return is_confirmed && !(tries_others && found_one) ? Weight::cause : Weight::symptom;
}

Claim claim_on_torch(const std::string& library) {
  if (library == "libtorch_cuda.so" || library == "libc10_cuda.so") {
    return {{Code::cpu_only_build, Code::package_skew},
            "an extension needs {title}, which only a torch for CUDA has",
            remedies_named("torch-without-cuda")};
  }
  if (library == "libtorch_global_deps.so") {
    return {{Code::library_missing, Code::package_shadowed},
            "torch lacks {title}, a file of its own",
            remedies_named("damaged-torch")};
  }
  return {{Code::package_skew, Code::cpu_only_build},
          "an extension was built for another torch, which has a {title}",
          remedies_named("other-torch")};
}

void advise_on_absence(const Log& log, const Match& match, Incident& incident) {
  if (const registry::Entry* importer = registry::find(incident.framework);
      importer == nullptr || !importer->is_main()) {
    add_remedy(log, match, "other-runtime", incident);
  }
  if (incident.remedy.empty() && tables::family_of(library_of(match)) != nullptr) {
    add_remedy(log, match, "whole-set", incident);
  }
}

void add_absent_libraries(const Log& log, std::vector<Incident>& incidents) {
  // "Could not load dynamic library" comes before the reason, which may be another.
  std::vector<std::string> seen;
  for (const char* meaning : {"unusable", "no-symbol", "no-version"}) {
    for (const Match* other : log.first_of_each(meaning)) {
      seen.insert(seen.end(), {library_of(*other), std::string(base_name(other->text("file")))});
    }
  }
  std::vector<Incident> found;
  for (const Match* match : log.all("not-found")) {
    const std::string name = library_of(*match);
    if (log.follows(*match, "noise") && seen.size() < kMostLibraries / 2) {
      add_once(seen, name);
    }
    if (has(seen, name) || log.follows(*match, "noise") || is_part_of_driver(name) ||
        only_relays(log, *match) || is_overruled(log, *match) || seen.size() >= kMostLibraries) {
      continue;
    }
    seen.push_back(name);
    if (const Match* path = log.last_before(*match, "source-path", 0);
        path != nullptr && !contains(path->text("folder"), "-packages")) {
      incidents.push_back(incident_of_claim(
          log, *match,
          {{Code::package_shadowed, Code::library_missing},
           "the " + path->text("name") + " that was imported is in " + path->text("folder") +
               ", and has not been built",
           {"start Python outside that directory and take it out of PYTHONPATH, or build it"}},
          Weight::cause));
      continue;
    }
    if (is_part_of_torch(name)) {
      incidents.push_back(incident_of_claim(log, *match, claim_on_torch(name), Weight::cause));
      continue;
    }
    Incident next = log.begin_incident(*match, weight_of_absence(log, *match));
    Incident* incident = find_where(found, [&](const Incident& each) {
      return each.framework == next.framework && each.weight == next.weight;
    });
    const bool is_first = incident == nullptr;
    incident = is_first ? &found.emplace_back(std::move(next)) : incident;
    Need need = failed_need(*incident, Kind::not_found, name);
    add_listed_copies(log, need, *incident);
    const bool may_be_other_major =
        need.copies.empty() && tables::family_of(name) != nullptr && contains(name, ".so.");
    add_need(log, std::move(need), *incident);
    if (is_first) {
      advise_on_absence(log, *match, *incident);
    }
    if (is_first && may_be_other_major) {
      add_hypotheses(log, *match,
                     {{Code::library_wrong_major},
                      "",
                      {"install a build of {package} for the CUDA and cuDNN that are installed"}},
                     *incident);
    }
  }
  incidents.insert(incidents.end(), found.begin(), found.end());
}

// The library that should have had a symbol, by the symbol's version or else by its name.
std::string provider_of(const Match& match) {
  const std::string symbol = lowered(match.text("symbol"));
  const std::string version = match.text("name");
  if (match.values.contains("library") || contains(version, ".so")) {
    return match.values.contains("library") ? match.text("library") : version;
  }
  // A function of std, a table of one of its classes, or a late addition to the C++ ABI.
  static const RE2 kStandard(
      "^(?:_z(?:t[vtis])?(?:nk?)?st|__cxa_(?:call_terminate|init_primary|throw_bad))", RE2::Latin1);
  if (RE2::PartialMatch(symbol, kStandard) || version.starts_with("GLIBCXX")) {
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

// A file of the system's or of conda's lib, which no Python package has brought.
bool is_shared_by_system(const std::string& file) {
  static const RE2 kPath(
      R"((?:^|^/usr|(?:conda|forge|mamba)\d?|/envs/[^/]+)/(?:bin/\.\./)?lib(?:64)?/)"
      R"((?:[\w-]+-linux-gnu/)?lib[^/]+$|/lib-dynload/)",
      RE2::Latin1);
  return !contains(file, "-packages") && RE2::PartialMatch(file, kPath);
}

void advise_on_extension(const Log& log, Match match, Incident& incident) {
  std::string owner = dependency_of(match.text("file"));
  // People often paste the file's name alone.
  const std::string module(before(base_name(match.text("file")), "."));
  owner = owner.empty() && registry::of_module(module) != nullptr ? module : owner;
  match.values["caller"] = owner;
  const bool is_installed = !owner.empty() && top_module(owner) != "torch";
  add_remedy(log, match, is_installed ? "installed-extension" : "own-extension", incident);
}

// A package of the registry may have its parts in several wheels, whose releases can differ.
bool is_in_own_namespace(const std::string& symbol, const std::string& package) {
  static const RE2 kNamespace(R"(^_Z(?:T[VIS])?NK?\d+([A-Za-z_]{4,})\d)", RE2::Latin1);
  std::string name;
  return RE2::PartialMatch(symbol, kNamespace, &name) && registry::of_module(package) == nullptr &&
         lowered(package).starts_with(lowered(name));
}

// For a symbol that is neither a framework's nor of NVIDIA's libraries.
Claim claim_on_other_symbol(const Log& log, const Match& match) {
  const std::string symbol = match.text("symbol");
  if (symbol.starts_with("Py") || symbol.starts_with("_Py")) {
    return {{Code::package_skew},
            "{who} was built for another release of Python",
            remedies_named("other-interpreter")};
  }
  if (is_shared_by_system(match.text("file"))) {
    return {{Code::library_mixed, Code::package_skew},
            "a library got another copy of one that it links with than its own",
            remedies_named("other-copy")};
  }
  // Libraries keep their functions in namespaces, so a global one is the extension's own.
  static const RE2 kOwnFunction(R"(^_Z\d+\w*(?:(?i:cuda|gpu|kernel|launch)|2at6Tensor))",
                                RE2::Latin1);
  if (RE2::PartialMatch(symbol, kOwnFunction)) {
    return {{Code::library_unloadable},
            "an extension calls a function of its own that its build has left out",
            remedies_named("own-symbol")};
  }
  if (is_in_own_namespace(symbol, dependency_of(match.text("file")))) {
    return {{Code::library_unloadable, Code::package_skew},
            "{who} lacks a function of its own: its build left that out, or its libraries are of "
            "two builds",
            remedies_named("own-namespace")};
  }
  if (log.all("call").empty() && log.all("exception").empty()) {
    return {{Code::library_too_old, Code::library_mixed},
            "the program got a library that is older than the one that it was built with",
            remedies_named("other-symbol")};
  }
  return {{Code::package_skew, Code::library_mixed},
          "{who} was built for other releases of the packages that it links with",
          remedies_named("other-symbol")};
}

Incident incident_of_symbol(const Log& log, const Match& match) {
  const std::string symbol = match.text("symbol");
  const std::string provider = provider_of(match);
  if (contains(match.text("file"), "/stubs/")) {
    return incident_of_claim(log, match, {{Code::driver_stub}, ""}, Weight::cause);
  }
  if (is_driver_function(symbol) || is_part_of_driver(base_name(match.text("file")))) {
    return incident_of_claim(log, match,
                             {{Code::driver_too_old, Code::driver_stub},
                              "{who} calls {symbol}, which this driver does not have"},
                             Weight::cause);
  }
  if (provider == "libstdc++.so.6") {
    return incident_of_claim(
        log, match,
        {{Code::system_runtime_too_old}, "{who} needs a newer libstdc++ than the one that it got"},
        Weight::cause);
  }
  if (provider.empty() && registry::of_symbol(symbol) == nullptr &&
      tables::family_of(match.text("file")) == nullptr) {
    return incident_of_claim(log, match, claim_on_other_symbol(log, match), Weight::cause);
  }
  Incident incident = log.begin_incident(match, Weight::cause);
  Need need = failed_need(incident, Kind::symbol_missing, provider);
  need.failure->lookup.requested_by = match.text("file");
  need.failure->detail = symbol;
  add_need(log, std::move(need), incident);
  if (registry::of_symbol(symbol) != nullptr) {
    advise_on_extension(log, match, incident);
  } else if (tables::family_of(provider) != nullptr) {
    add_remedy(log, match, "mixed-wheels", incident);
  }
  return incident;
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

// An old cuDNN that nobody installed on purpose is usually the one inside torch.
void suspect_torch(Need& need) {
  const Version& found = *need.got->release.version;
  const registry::OfficialBuild* build =
      find_where(registry::find("torch")->builds, [&](const registry::OfficialBuild& each) {
        return found.first(each.cudnn.size()) == each.cudnn;
      });
  if (build != nullptr && need.framework != "torch") {
    need.basis += ". Some of PyTorch's builds bring " + found.text() +
                  ", and a process keeps the first cuDNN that it loads";
    need.got->release.owners = {{"torch", ""}};
    need.got->on_behalf_of = "torch";
  }
}

void add_old_library(const Log& log, const Match& match, std::vector<Incident>& incidents) {
  const tables::Family* family = family_named(match);
  if (family == nullptr || match.version("found") == Version()) {
    return;
  }
  if (family->key == "cupti") {
    incidents.push_back(incident_of_claim(
        log, match, {{Code::library_too_old}, "{who} got an older CUPTI than it was built with"},
        Weight::cause));
    return;
  }
  const Version needed = decoded_version(family->key, match.version("needed").value_or(Version()));
  Incident& incident = incidents.emplace_back(log.begin_incident(match, Weight::cause));
  Need need{.framework = incident.framework,
            .name = family->files.front() + ".so." + needed.first(1).text(),
            .range = VersionRange::compatible_with(needed),
            .basis = "it was built with " + family->title + " " + needed.text(),
            .got = Load()};
  need.got->release.version =
      decoded_version(family->key, match.version("found").value_or(Version()));
  need.got->on_behalf_of = incident.framework;
  if (family->key == "cudnn") {
    suspect_torch(need);
  }
  add_need(log, std::move(need), incident);
  add_remedy(log, match, "old-library", incident);
}

}  // namespace

void add_library_incidents(const Log& log, std::vector<Incident>& incidents) {
  add_absent_libraries(log, incidents);
  for (const auto& [meaning, kind] :
       {std::pair("unusable", Kind::unusable), std::pair("no-version", Kind::version_missing)}) {
    for (const Match* match : log.first_of_each(meaning)) {
      if (log.follows(*match, "noise")) {
        continue;
      }
      Incident& incident = incidents.emplace_back(log.begin_incident(*match, Weight::cause));
      const std::string reason = lowered(match->text("text"));
      Need need = failed_need(incident, contains(reason, "stack") ? Kind::executable_stack : kind,
                              match->text("library"));
      need.failure->lookup.requested_by = match->text("file");
      need.failure->detail = match->text(kind == Kind::unusable ? "text" : "symbol");
      add_need(log, std::move(need), incident);
      add_remedy(log, *match, match->text("symbol").starts_with("GLIBC_") ? "newer-glibc" : reason,
                 incident);
    }
  }
  // The first may be in an optional extension, and a later one fatal.
  std::vector<bool> seen;
  for (const Match* match : log.all("no-symbol")) {
    // A CPU build lacks the GPU's symbols, and has a pattern of its own.
    const Match* symptom = log.inside(*match, "symptom");
    const bool is_cpu_build =
        symptom != nullptr && has(symptom->pattern->causes, Code::cpu_only_build);
    if (const bool aside = log.follows(*match, "aside");
        !has(seen, aside) && !is_cpu_build && !log.holds_any(*match, {"compiler-error"}) &&
        !is_overruled(log, *match)) {
      seen.push_back(aside);
      incidents.push_back(incident_of_symbol(log, *match));
    }
  }
  for (const Match* match : log.first_of_each("too-old")) {
    add_old_library(log, *match, incidents);
  }
}

}  // namespace gpuwhy::logs
