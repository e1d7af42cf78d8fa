#include "logs/traceback.hpp"

#include <array>
#include <utility>

#include <re2/re2.h>

#include "packages/registry.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

constexpr size_t kBetweenCalls = 3000;
constexpr size_t kMostCalls = 200;
constexpr size_t kBuildOutput = 6000;

std::string path_of(const Match& call) { return replaced(call.text("path"), "\\", "/"); }

bool is_standard_library(const std::string& path) {
  static const RE2 kPath(R"((?i)^<frozen |/lib(?:64)?/+(?:python3[.\d]*t?/|\w+\.py$|importlib/))",
                         RE2::Latin1);
  return !contains(path, "-packages") && RE2::PartialMatch(path, kPath);
}

bool belongs_to_build(const std::string& path) {
  static const RE2 kPath(
      R"((?:^|/)setup\.py$|build_meta\.py|_in_process|<pip-|/pip-(?:install|build-env|req-build)-)"
      R"(|/pip/+_internal/|/builds-v\d/|/(?:setuptools|distutils)/+(?:_distutils/+)?command/)",
      RE2::Latin1);
  return RE2::PartialMatch(path, kPath);
}

// The outermost first. They end at the exception before, which has its own.
Matches calls_before(const Log& log, const Match& exception) {
  const Matches& calls = log.all("call");
  const Matches& exceptions = log.all("exception");
  const auto itself = std::ranges::lower_bound(exceptions, exception.begin, {}, &Match::begin);
  const size_t floor = itself != exceptions.begin() ? (*std::prev(itself))->begin : 0;
  Matches found;
  size_t next = exception.begin;
  for (auto call = std::ranges::lower_bound(calls, next, {}, &Match::begin);
       call != calls.begin() && found.size() < kMostCalls; next = (*call)->begin) {
    if ((*--call)->begin < floor || (*call)->end + kBetweenCalls < next) {
      break;
    }
    found.push_back(*call);
  }
  std::ranges::reverse(found);
  return found;
}

// Python blames a bad call of a model, or an attribute, on the file that only passes it on.
void drop_dispatch(const Match& exception, Matches& calls) {
  const auto passes_on = [&](const Match& call) {
    return path_of(call).ends_with("/torch/nn/modules/module.py") ||
           (call.text("function").ends_with("getattr") &&
            contains(exception.text("text"), "has no attribute"));
  };
  while (has(std::array{"TypeError", "AttributeError"}, exception.text("name")) &&
         calls.size() > 1 && passes_on(*calls.back())) {
    calls.pop_back();
  }
}

std::string directory_of_dependency(std::string_view path) {
  static const auto owners = embedded::pairs("data/logs.toml", "directory_owners");
  static const auto unpackaged = embedded::list("data/logs.toml", "unpackaged");
  const std::vector<std::string> parts = words(path, "/\\");
  for (size_t at = parts.size(); at-- > 1;) {
    if (parts[at - 1].ends_with(".egg") ||
        (parts[at - 1].ends_with("-packages") && !parts[at].ends_with(".egg"))) {
      return std::string(before(parts[at], "."));
    }
    for (const auto& [directory, owner] : owners) {
      if (parts[at - 1] == directory) {
        return owner.empty() ? parts[at] : owner;
      }
    }
  }
  // Cython gives a file's path within its package.
  if (path.ends_with(".pyx") && parts.size() > 1 && !path.starts_with('/') &&
      !contains(path, ":")) {
    return parts.front();
  }
  // An editable install. What torch.hub fetches is a project, and no part of torch.
  for (size_t at = 0; at + 1 < parts.size(); ++at) {
    const bool is_hub = parts[at] == "torch" && parts[at + 1] == "hub";
    if ((registry::find(parts[at]) != nullptr && !is_hub) || has(unpackaged, parts[at])) {
      return parts[at];
    }
  }
  return "";
}

// What the lines of source code in a traceback add to its calls.
void add_statements(const Log& log, const Match& exception, const Matches& calls, Origin& origin) {
  // Colab folds most calls away, and leaves the statement that led to them.
  const Match* statement = log.last_before(exception, "import-line", kBetweenCalls);
  origin.in_import =
      origin.in_import || (origin.place == Origin::Place::dependency && statement != nullptr &&
                           statement->begin > calls.front()->begin);
  const auto last_statement = [&](std::string_view meaning) {
    const Match* line = log.last_before(exception, meaning, kBetweenCalls);
    return line != nullptr && !calls.empty() && line->begin > calls.back()->begin ? line : nullptr;
  };
  origin.is_deliberate = last_statement("raise-line") != nullptr;
  if (const Match* assertion = last_statement("assert-line")) {
    origin.condition = assertion->text("condition");
  }
}

}  // namespace

std::string dependency_of(std::string_view path) {
  // The name goes into commands.
  static const RE2 kOdd(R"(^[^\w]|[^\w.-])", RE2::Latin1);
  std::string name = directory_of_dependency(path);
  RE2::GlobalReplace(&name, kOdd, "_");
  return name;
}

bool is_near_build(const Log& log, const Match& match) {
  const Matches& signs = log.all("building");
  const auto next = std::ranges::lower_bound(signs, match.begin, {}, &Match::begin);
  return (next != signs.end() && (*next)->begin < match.end + kBuildOutput) ||
         log.last_before(match, "building", kBuildOutput) != nullptr;
}

std::vector<std::string> files_before(const Log& log, const Match& exception) {
  std::vector<std::string> files;
  for (const Match* call : calls_before(log, exception)) {
    files.push_back(path_of(*call));
  }
  return files;
}

Origin origin_of(const Log& log, const Match& exception) {
  Origin origin;
  bool has_own_call = false;
  std::string caller;
  Matches calls = calls_before(log, exception);
  drop_dispatch(exception, calls);
  for (const Match* call : calls) {
    const std::string path = path_of(*call);
    origin.in_build = origin.in_build || belongs_to_build(path);
    origin.loads_data = origin.loads_data || path.ends_with("/data/_utils/fetch.py");
    if (!is_standard_library(path) && path != "<string>") {
      const std::string outer = std::exchange(origin.package, dependency_of(path));
      origin.crosses_packages =
          origin.crosses_packages || (!outer.empty() && outer != origin.package);
      const bool is_own = origin.package.empty();
      origin.file = path;
      origin.place = is_own ? Origin::Place::program : Origin::Place::dependency;
      has_own_call = has_own_call || is_own;
      // torch calls every model, so that says nothing of the model's age.
      origin.called_by = is_own && outer != "torch" ? outer : "";
      // The module of `python -m` is the program, wherever it is installed.
      const bool is_imported = caller.empty() ? path.ends_with("__init__.py") ||
                                                    call->end + kBetweenCalls / 10 > exception.begin
                                              : !contains(caller, "runpy");
      if (!is_own && is_imported && call->text("function") == "<module>") {
        origin.in_import = true;
        origin.imported = origin.package;
      }
    }
    caller = path;
  }
  add_statements(log, exception, calls, origin);
  origin.standard_file = is_standard_library(caller) && !caller.starts_with("<") ? caller : "";
  origin.starts_program = caller.ends_with("/subprocess.py");
  origin.in_build = origin.in_build || (!has_own_call && is_near_build(log, exception));
  return origin;
}

std::vector<std::string> Origin::names() const {
  if (in_build) {
    return starts_program ? std::vector<std::string>{"build", "build's child"}
                          : std::vector<std::string>{"build"};
  }
  std::vector<std::string> all{
      "run", std::array{"unseen", "program", "dependency"}.at(static_cast<size_t>(place))};
  if (!package.empty()) {
    all.push_back("in " + package);
  }
  if (is_deliberate && place == Place::program) {
    all.emplace_back("own raise");
  }
  if (loads_data) {
    all.emplace_back("data loader");
  }
  if (starts_program) {
    all.emplace_back("child");
  }
  if (!called_by.empty()) {
    all.emplace_back("callback");
  }
  if (in_import) {
    all.emplace_back("import");
  }
  if (in_import && crosses_packages) {
    all.emplace_back("nested import");
  }
  return all;
}

}  // namespace gpuwhy::logs
