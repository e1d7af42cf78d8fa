// An import whose traceback runs through the packages of two installations.
#include <re2/re2.h>

#include "logs/incidents.hpp"
#include "logs/remedies.hpp"
#include "logs/traceback.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

using Weight = Incident::Weight;

constexpr size_t kMostTracebacks = 20;

std::string python_in(const std::string& file) {
  static const RE2 kDirectory(R"(/python(3\.\d+)/)", RE2::Latin1);
  std::string release;
  RE2::PartialMatch(file, kDirectory, &release);
  return release;
}

// The release of the Python that ran, if the file that failed is installed for another.
std::string other_python(const Log& log, const Origin& origin, std::vector<std::string> files) {
  if (const Match* stated = log.fact("running_python")) {
    files.push_back("/python" + stated->text("running_python") + "/");
  }
  const std::string own = python_in(origin.file);
  const std::string* other = find_where(files, [&](const std::string& each) {
    return !own.empty() && !python_in(each).empty() && python_in(each) != own;
  });
  return other != nullptr ? python_in(*other) : "";
}

bool is_in_user_site(const std::string& file) {
  return contains(file, "/.local/lib/python3") || contains(file, "/AppData/Roaming/Python/");
}

// Beside the system's Python, or a shared one, the user's directory is where packages belong.
bool is_in_own_environment(const std::string& file) {
  return contains(file, "/site-packages/") && !is_in_user_site(file) &&
         !file.starts_with("/usr/") && (!file.starts_with("/opt/") || contains(file, "/envs/"));
}

bool may_follow_from_copy(const Incident& incident) {
  const auto& problems = incident.hypotheses.front().outcome.problems;
  return incident.weight < Weight::warning && incident.weight != Weight::description &&
         (problems.empty() || problems.front().code == Code::package_skew);
}

}  // namespace

void add_foreign_copy(const Log& log, std::vector<Incident>& incidents) {
  const Matches& exceptions = log.all("exception");
  for (size_t at = 0; at < std::min(exceptions.size(), kMostTracebacks); ++at) {
    Match exception = *exceptions[at];
    const Origin origin = origin_of(log, exception);
    if (!origin.in_import || origin.in_build || origin.place != Origin::Place::dependency) {
      continue;
    }
    const std::vector<std::string> files = files_before(log, exception);
    if (const std::string other = other_python(log, origin, files); !other.empty()) {
      exception.values["own_python"] = python_in(origin.file);
      exception.values["other_python"] = other;
      incidents.push_back(incident_of_claim(log, exception,
                                            {{Code::package_shadowed},
                                             "the import takes files that are installed for Python "
                                             "{own_python} and for {other_python}",
                                             remedies_named("two-pythons")},
                                            Weight::cause));
      return;
    }
    Incident* failure = find_where(incidents, may_follow_from_copy);
    if (failure != nullptr && std::ranges::any_of(files, is_in_user_site) &&
        std::ranges::any_of(files, is_in_own_environment)) {
      add_hypotheses(log, exception,
                     {{Code::package_shadowed},
                      "packages in your home directory come before the environment's own",
                      remedies_named("user-site")},
                     *failure);
      return;
    }
  }
}

}  // namespace gpuwhy::logs
