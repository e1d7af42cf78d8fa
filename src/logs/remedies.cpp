#include "logs/remedies.hpp"

#include <array>

#include <re2/re2.h>

#include "formats/logs/phrase.hpp"
#include "formats/packaging/metadata.hpp"
#include "logs/incidents.hpp"
#include "logs/release_values.hpp"
#include "packages/registry.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::logs {
namespace {

constexpr std::string_view kSetupScript = "setup.py";
constexpr const char* kAnySource = "PACKAGE_OR_DIRECTORY";

std::string toolkit_command(const std::optional<Version>& cuda, bool has_torch) {
  if (!cuda && !has_torch) {
    return "conda install -c conda-forge cuda-toolkit=12.8";
  }
  if (!cuda) {
    return "conda install -c conda-forge \"cuda-toolkit=$(python -c 'import torch; "
           "print(torch.version.cuda)')\"";
  }
  const std::string release = cuda->first(2).text();
  if (*cuda >= Version{11, 3} && *cuda < Version{12}) {
    return "conda install -c nvidia/label/cuda-" + release + ".0 cuda-toolkit";
  }
  return std::string("conda install -c conda-forge ") +
         (cuda->part(0) >= 12 ? "cuda-toolkit=" : "cudatoolkit-dev=") + release;
}

void add_version_values(const Log& log, const Match& match, Variables& values) {
  const auto set = [&](const char* name, const std::optional<Version>& version) {
    if (version) {
      values.try_emplace(name, version->text());
    }
  };
  const Match* torch = release_of(log, "torch");
  const auto stated = match.version("cuda");
  const auto cuda = stated ? stated : cuda_of(log, "torch");
  const auto capability = gpu_of(log).capability;
  set("torch", torch != nullptr ? Version::parse(torch->text("version")) : std::nullopt);
  set("cuda", cuda);
  values.erase("driver_cuda");  // A message may have it as one number, such as 11040.
  set("driver_cuda", cuda_of_driver(log));
  set("capability", capability);
  const auto python = python_of(log);
  set("python", python);
  if (python >= Version{3, 12}) {
    values["since_python_12"] = "";
  }
  for (const int minor : {7, 9}) {
    if (python && *python < Version{3, minor}) {
      values["before_python_" + std::to_string(minor)] = "";
    }
  }
  if (const Match* tags = log.fact("found_minor")) {
    values["found_python"] = "3." + tags->text("found_minor");
  }
  values["toolkit"] = toolkit_command(cuda, values.contains("on_torch"));
}

std::string quoted_directory(const std::string& path) {
  static const RE2 kPath(R"([\w./][\w./+-]*)", RE2::Latin1);
  // pip prints the current directory as "./.".
  return RE2::FullMatch(path, kPath) ? '"' + (path == "./." ? "." : path) + '"' : kAnySource;
}

bool is_setup_script(const Match* call) {
  return base_name(replaced(call->text("path"), "\\", "/")) == kSetupScript;
}

// The package whose build fails: the one that the installer names, or the project in a directory.
void add_build_values(const Log& log, Variables& values) {
  const Match* named = log.fact("failed_build");
  // pip stops at the first source release whose metadata it cannot make.
  const Matches& sources = log.all("source-release");
  named = named != nullptr || sources.empty() ? named : sources.back();
  const Match* directory = log.fact("source_directory");
  if (directory != nullptr && sources.empty()) {
    values["building"] = quoted_directory(directory->text("source_directory"));
  } else if (named != nullptr && log.fact("own_source") == nullptr) {
    values["building"] = values["from_index"] =
        named->text(named->values.contains("failed_build") ? "failed_build" : "dist");
  } else if (const auto* setup = find_where(log.all("call"), is_setup_script)) {
    const std::string path = (*setup)->text("path");
    const std::string folder = path.substr(0, path.size() - kSetupScript.size());
    values["building"] =
        contains(folder, "pip-") ? kAnySource : quoted_directory(folder.empty() ? "." : folder);
  } else if (!log.all("building").empty()) {
    values["building"] = kAnySource;
  } else if (log.fact("make") != nullptr && !has(log.packages(), "torch")) {
    values["without_python"] = "";
  }
  const std::string name = normal_package_name(value_of(values, "from_index"));
  const registry::Entry* entry = registry::of_wheel(name);
  if (entry != nullptr && entry->role != registry::Role::dependency) {
    values.erase("without_cuda");
  }
  // pip's last lines are the same for a project's own extension, which no index would have.
  if (!name.empty() && (!sources.empty() || line_on_package(log, "pinned", name) != nullptr ||
                        is_known_distribution(name))) {
    values["known_on_index"] = "";
  }
  if (values.contains("building")) {
    const Match* pinned = line_on_package(log, "pinned", values["building"]);
    const bool is_editable = values.contains("on_editable") && values["building"].starts_with('"');
    values["rebuilding"] = (is_editable ? "-e " : "") + values["building"] +
                           (pinned != nullptr ? "==" + pinned->text("release") : "");
  }
}

// "NAME=value" or "--flag", where the first command of a remedy has one.
std::string first_setting(const std::string& remedy) {
  static const RE2 kSetting(R"(\b[A-Z][A-Z0-9_]{3,}=[\w.]+|--[a-z][a-z-]+(?:=host)?)", RE2::Latin1);
  re2::StringPiece found;
  const std::string_view start = before(remedy, "; ");
  return kSetting.Match({start.data(), start.size()}, 0, start.size(), RE2::UNANCHORED, &found, 1)
             ? std::string(found.data(), found.size())
             : "";
}

bool was_tried(const Log& log, const std::string& remedy) {
  const std::string setting = squeezed(first_setting(remedy));
  return !setting.empty() && std::ranges::any_of(log.all("done"), [&](const Match* each) {
    return contains(squeezed(each->text("typed") + "=" + each->text("set_to")), setting);
  });
}

bool suits_system(const Log& log, const std::string& remedy) {
  return log.fact("windows") == nullptr ||
         !(contains(remedy, "`gpuwhy ") || contains(remedy, "`sudo ") || contains(remedy, "`apt"));
}

// A portable program for Windows has its own Python, and an environment of uv's has no pip.
std::string with_own_pip(const Log& log, const std::string& remedy) {
  if (log.fact("portable") != nullptr) {
    return replaced(remedy, "`pip ", "`python_embeded\\python.exe -m pip ");
  }
  return log.fact("uv") != nullptr ? replaced(remedy, "`pip install", "`uv pip install") : remedy;
}

// cmd.exe sets one variable at a time, and Windows finds libraries through PATH.
std::string with_own_shell(const Log& log, std::string remedy) {
  static const RE2 kExport(R"(`export ((?:\w+=[\w.,+-]+ ?)+)`)", RE2::Latin1);
  if (log.fact("windows") == nullptr) {
    return remedy;
  }
  for (std::string settings; RE2::PartialMatch(remedy, kExport, &settings);) {
    remedy = replaced(remedy, "`export " + settings + "`",
                      "`set " + join(words(settings), "` and `set ") + "`");
  }
  return replaced(remedy, " in LD_LIBRARY_PATH", " in PATH");
}

// A notebook's kernel keeps the packages that it has imported.
std::string with_restart(const Log& log, const std::string& remedy) {
  const bool installs = contains(remedy, "pip install") || contains(remedy, "`gpuwhy install");
  return log.fact("notebook") != nullptr && installs && !contains(remedy, "restart")
             ? remedy + ". Then restart the notebook's kernel"
             : remedy;
}

// People paste these commands, and the log may be a stranger's. So a value in one must be a word,
// or else a requirement or a path in quotes.
bool is_safe_to_paste(std::string_view remedy, const Variables& values) {
  static const RE2 kWord(R"(|[\w.][\w.+-]*(?:==\d[\w.+]*)?|(?:-e )?"[\w./][\w./+-]*")",
                         RE2::Latin1);
  static const RE2 kQuotable(R"([\w./][\w./+-]*(?:\[[\w,-]+\])?(?:,? ?[<>=!~]=? ?\d[\w.+*]*)*)",
                             RE2::Latin1);
  constexpr std::array kFromTables{"toolkit",          "index_option", "companions",
                                   "torch_companions", "elsewhere",    "importer_elsewhere"};
  for (size_t at = remedy.find('{'); at != std::string_view::npos; at = remedy.find('{', at + 1)) {
    const std::string_view name = before(remedy.substr(at + 1), "}");
    const std::string value = value_of(values, name);
    const auto is_inside = [&](char mark) {
      return std::ranges::count(remedy.substr(0, at), mark) % 2 == 1;
    };
    if (!has(kFromTables, name) &&
        (contains(value, "`") ||
         (is_inside('`') && !RE2::FullMatch(value, is_inside('"') ? kQuotable : kWord)))) {
      return false;
    }
  }
  return true;
}

std::string first_remedy(const Log& log, const std::vector<std::string>& remedies,
                         const Variables& values) {
  for (const std::string& remedy : remedies) {
    if (remedy.starts_with('@')) {
      if (std::string shared = first_remedy(log, remedies_named(remedy.substr(1)), values);
          !shared.empty()) {
        return shared;
      }
    } else if (const auto text = filled(remedy, values); text && is_safe_to_paste(remedy, values) &&
                                                         suits_system(log, *text) &&
                                                         !was_tried(log, *text)) {
      return with_restart(log, with_own_pip(log, with_own_shell(log, *text)));
    }
  }
  return "";
}

}  // namespace

std::vector<std::string> remedies_named(std::string_view name) {
  static const toml::table lists = toml_nodes::data_table("data/remedies.toml");
  return toml_nodes::texts(lists[name]);
}

Variables values_for(const Log& log, const Match& match, const FrameworkUse& framework) {
  Variables values = match.values;
  const tables::Family* family = family_named(match);
  values["who"] = framework.title;
  const Version python = log.version("python").value_or(Version());
  const registry::Entry* entry = registry::find(framework.name);
  const auto last = entry != nullptr ? entry->held_back_at(python) : std::nullopt;
  values["python_limit"] = last ? ". A newer " + framework.title +
                                      " needs a newer Python: " + last->text() +
                                      " is the last for Python " + python.text()
                                : "";
  values["package"] = framework.name.empty() ? "the package" : framework.name;
  if (!framework.name.empty()) {
    values.try_emplace("caller", framework.name);
    values["is_" + framework.name] = "";
    if (entry == nullptr) {
      values["outside_registry"] = "";
    }
  }
  values["family"] = family != nullptr ? family->title : "a CUDA library";
  values.try_emplace("title", values["family"]);
  if (match.values.contains("library")) {
    values["title"] = base_name(match.text("library"));
  }
  values.insert(log.settings().begin(), log.settings().end());
  if (values.contains("on_container") && !values.contains("on_nodes") &&
      (values.contains("on_launcher") || values.contains("on_vllm"))) {
    values["in_one_container"] = "";
  }
  if (!values.contains("on_cuda_code")) {
    values["without_cuda"] = "";
  }
  if (log.all("call").empty() && log.all("exception").empty() && framework.name.empty()) {
    values["without_traceback"] = "";
  }
  if (std::ranges::all_of(log.all("compiler-error"),
                          [](const Match* each) { return each->values.contains("of_cmake"); })) {
    values["without_compiler_error"] = "";
  }
  if (log.fact("progress") == nullptr) {
    values["before_work"] = "";
  }
  add_offer_values(log, values);
  for (const char* name : {"held", "requested"}) {
    if (const Match* pin = log.fact(name)) {
      values.insert(pin->values.begin(), pin->values.end());
    }
  }
  values["torch_companions"] = companions_of(log, "torch");
  add_version_values(log, match, values);
  add_build_values(log, values);
  add_package_values(log, values);
  return values;
}

std::optional<std::string> filled(std::string_view text, const Variables& values) {
  std::string whole;
  for (; contains(text, "{"); text = after(after(text, "{"), "}")) {
    const auto value = values.find(before(after(text, "{"), "}"));
    if (value == values.end()) {
      return std::nullopt;
    }
    whole.append(before(text, "{")).append(value->second);
  }
  return whole.append(text);
}

FixKind kind_of_remedy(Code code, const std::string& remedy) {
  static const RE2 kOwn(R"(`(?:export|conda install|xvfb-run|pip install))", RE2::Latin1);
  static const RE2 kRoot(R"(root|sudo|apt |driver|administrator|install (?:lib|xvfb))",
                         RE2::Latin1);
  const std::string first(before(remedy, "; "));
  const bool is_own = RE2::PartialMatch(first, kOwn) && !RE2::PartialMatch(first, kRoot);
  return text_of(code).kind == FixKind::admin && is_own ? FixKind::launch : text_of(code).kind;
}

std::string remedy_for(const Log& log, Code code, const std::vector<std::string>& remedies,
                       const Variables& values) {
  const std::string remedy =
      first_remedy(log, concatenated(remedies, remedies_named(name_of(code))), values);
  return remedy.empty() ? with_own_shell(log, filled(text_of(code).advice, values).value_or(""))
                        : remedy;
}

void add_remedy(const Log& log, const Match& match, std::string_view name, Incident& incident) {
  const FrameworkUse& framework = incident.hypotheses.front().outcome.frameworks.front();
  incident.remedy = first_remedy(log, concatenated(match.pattern->remedies, remedies_named(name)),
                                 values_for(log, match, framework));
}

}  // namespace gpuwhy::logs
