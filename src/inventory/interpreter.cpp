#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/packaging/metadata.hpp"
#include "inventory/deadline.hpp"
#include "inventory/describe.hpp"
#include "system/child.hpp"
#include "system/files.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"
#include "util/unicode.hpp"

namespace gpuwhy::inventory {
namespace {

using Origin = SearchEntry::Origin;

struct VirtualEnvironment {
  std::string directory;
  std::string config;
};

VirtualEnvironment virtual_environment_of(const std::string& interpreter) {
  const std::string bin = parent_of(interpreter);
  for (const std::string& directory : {bin, parent_of(bin)}) {
    if (const auto config = system::read_file(directory + "/pyvenv.cfg")) {
      return {parent_of(bin), to_utf8(*config)};
    }
  }
  return {};
}

// Python's environment variables could make it run the user's code. Those kept only change paths.
Variables without_hooks(Variables variables) {
  std::erase_if(variables, [](const auto& entry) {
    const std::string& name = entry.first;
    return name.starts_with("PYTHON") && name != "PYTHONHOME" && name != "PYTHONUSERBASE" &&
           name != "PYTHONPLATLIBDIR";
  });
  // Python 3.13 imports linecache before it runs -c, and would take the working directory's.
  variables["PYTHONSAFEPATH"] = "1";
  return without_loader_hooks(std::move(variables));
}

std::string why_no_answer(const std::string& path, const system::ChildResult& result,
                          const Variables& variables) {
  const auto banner = run_with_deadline({path, "-V"}, variables);
  if (banner.errors.starts_with("Python 2")) {
    return fmt::format("{} is {}; gpuwhy needs 3.7 or later", path, trimmed(banner.errors));
  }
  const std::vector<std::string> errors = lines(result.errors);
  const std::string* fatal =
      find_where(errors, [](const std::string& line) { return line.starts_with("Fatal"); });
  const std::string said = errors.empty() ? "" : ": " + (fatal != nullptr ? *fatal : errors.back());
  const std::string home = value_of(variables, "PYTHONHOME");
  return fmt::format("{} does not work as a Python: it {}{}{}", path, result.describe_end(), said,
                     home.empty() ? "" : " (PYTHONHOME is set to " + home + ")");
}

Result<PythonAnswers> ask(const std::string& path, const std::string& environment,
                          const ProgramText* script, const Variables& variables,
                          const std::function<void()>& while_waiting = {}) {
  constexpr size_t kPart = size_t{32} << 10;
  const std::string starts =
      script != nullptr && script->source.size() > kPart
          ? fmt::to_string(fmt::join(python::starts_of_parts(script->source, kPart), " "))
          : "";
  system::Child child(
      {.arguments = {path, "-S", "-B", "-c",
                     std::string(embedded::file("src/inventory/describe_python.py")), environment,
                     script != nullptr ? script->shown_as : "", starts},
       .variables = variables,
       .deadline = deadline(variables),
       .awaited = path + " to start"});
  if (while_waiting) {
    while_waiting();
  }
  const system::ChildResult result = child.wait();
  PythonAnswers answers = parse_python_answers(result.output);
  if (result.end == system::ChildResult::End::hung) {
    return failure(path + " " + result.describe_end());
  }
  if (!result.succeeded() || !answers.contains("base_site")) {
    return failure(why_no_answer(path, result, variables));
  }
  return answers;
}

std::string first_value(PythonAnswers& answers, const std::string& name) {
  return answers[name].empty() ? "" : answers[name].front();
}

class SearchPathBuilder {
 public:
  SearchPathBuilder(Interpreter& python, std::vector<Unknown>& unknowns)
      : python_(python), unknowns_(unknowns) {}

  bool add(const std::string& directory, Origin origin) {
    const std::string path = system::absolute_path(directory);
    if (!system::is_directory(path)) {
      return false;
    }
    // A venv's lib64 is a link to its lib, and the packages in it must not count twice.
    if (seen_.insert(system::real_path(path)).second) {
      python_.search_path.push_back({path, origin});
    }
    return true;
  }

  void add_sites(const std::vector<std::string>& directories, Origin origin) {
    for (const std::string& directory : directories) {
      if (!add(directory, origin)) {
        continue;
      }
      for (const std::string& name : system::list_directory(directory)) {
        if (name.ends_with(".pth") && !name.starts_with('.')) {
          read_pth(directory, join_path(directory, name));
        }
      }
    }
  }

 private:
  void read_pth(const std::string& site, const std::string& file) {
    const auto text = system::read_file(file);
    if (!text) {
      add_once(unknowns_,
               {"what " + file + " adds to sys.path", "cannot read it: " + text.error()});
      return;
    }
    const PthFile pth = parse_pth(*text);
    for (const std::string& directory : pth.directories) {
      add(join_path(site, directory), Origin::pth_file);
    }
    for (const std::string& other : pth.sites) {
      if (!seen_.contains(system::real_path(other))) {
        add_sites({other}, Origin::site);
      }
    }
    python_.has_import_hooks = python_.has_import_hooks || pth.has_other_hooks;
    for (const std::string& finder : pth.finders) {
      read_finder(join_path(site, finder + ".py"));
    }
  }

  // setuptools writes an import hook whose MAPPING names each editable package's directory.
  void read_finder(const std::string& file) {
    const auto pairs = python::block_literals(system::read_file(file).value_or(""), "MAPPING");
    for (size_t index = 0; index + 1 < pairs.size(); index += 2) {
      python_.editable_modules.emplace(pairs[index], pairs[index + 1]);
    }
  }

  Interpreter& python_;
  std::vector<Unknown>& unknowns_;
  std::set<std::string> seen_;
};

void build_search_path(Interpreter& python, PythonAnswers& answers,
                       const VirtualEnvironment& environment, const Variables& variables,
                       std::vector<Unknown>& unknowns) {
  SearchPathBuilder builder(python, unknowns);
  if (const std::string extra = value_of(variables, "PYTHONPATH"); !extra.empty()) {
    for (const std::string& directory : split(extra, ":")) {
      builder.add(directory, Origin::pythonpath);
    }
  }
  for (const std::string& directory : answers["standard_library"]) {
    builder.add(directory, Origin::standard_library);
  }
  builder.add_sites(answers["site"], Origin::site);
  const std::string shares =
      lowered(config_value(environment.config, "include-system-site-packages"));
  if (!shares.empty() && shares != "true") {
    return;
  }
  const std::string no_user_site = value_of(variables, "PYTHONNOUSERSITE");
  if (no_user_site.empty() || no_user_site == "0") {
    builder.add_sites(answers["user_site"], Origin::user_site);
  }
  builder.add_sites(answers["base_site"], Origin::site);
}

std::string kind_of(const Interpreter& python, const VirtualEnvironment& environment) {
  if (!environment.directory.empty()) {
    return config_value(environment.config, "uv").empty() ? "venv" : "uv";
  }
  return system::is_directory(python.prefix + "/conda-meta") ? "conda" : "system";
}

}  // namespace

PythonAnswers parse_python_answers(std::string_view output) {
  // A wrapper may print a greeting first.
  output.remove_prefix(std::min(output.find(std::string_view("version\0", 8)), output.size()));
  const std::vector<std::string> fields = split(output, std::string_view("\0", 1));
  PythonAnswers answers;
  for (size_t index = 0; index + 1 < fields.size(); index += 2) {
    answers[fields[index]].push_back(fields[index + 1]);
  }
  return answers;
}

PthFile parse_pth(const std::string& bytes) {
  PthFile pth;
  for (const std::string& line : lines(to_utf8(bytes))) {
    if (line.starts_with("import __editable__")) {
      pth.finders.push_back(words(line, " ;")[1]);
    } else if (line.starts_with("import ")) {
      const size_t known = pth.sites.size();
      for (const python::Statement& each : python::scan(line, {}).statements) {
        if (each.kind == python::Statement::Kind::append_path && each.value &&
            each.value->size() == 1) {
          pth.sites.push_back(each.value->front().text);
        }
      }
      pth.has_other_hooks |=
          pth.sites.size() == known &&
          std::ranges::any_of(
              words("sys.path sitedir editable finder loader import_hook"),
              [&](const std::string& mark) { return contains(lowered(line), mark); });
    } else if (!line.starts_with('#') && !trimmed(line).empty()) {
      pth.directories.emplace_back(trimmed(line));
    }
  }
  return pth;
}

Result<Interpreter> describe_interpreter(const PythonChoice& choice, const ProgramText* script,
                                         const Variables& variables, const Variables& for_children,
                                         std::vector<Unknown>& unknowns,
                                         const std::function<void()>& while_waiting) {
  VirtualEnvironment environment = virtual_environment_of(choice.path);
  auto answers =
      ask(choice.path, environment.directory, script, without_hooks(for_children), while_waiting);
  // A shim or a wrapper script may have started the Python of a virtual environment.
  if (answers && first_value(*answers, "path") != choice.path) {
    const VirtualEnvironment real = virtual_environment_of(first_value(*answers, "path"));
    if (real.directory != environment.directory) {
      environment = real;
      answers = ask(choice.path, environment.directory, script, without_hooks(for_children));
    }
  }
  if (!answers) {
    return failure(answers.error());
  }
  Interpreter python;
  python.path = first_value(*answers, "path");
  python.chosen_because = choice.because;
  python.version = Version::parse(first_value(*answers, "version")).value_or(Version());
  if (python.version < Version{3, 7}) {
    return failure(fmt::format("{} is Python {}; gpuwhy needs 3.7 or later", choice.path,
                               python.version.text()));
  }
  if (script != nullptr && answers->contains("syntax_error")) {
    return failure(fmt::format("{}:{}: Python {} cannot parse this: {}", script->shown_as,
                               first_value(*answers, "syntax_line"), python.version.first(2).text(),
                               first_value(*answers, "syntax_error")));
  }
  python.executable = first_value(*answers, "executable");
  python.base_prefix = first_value(*answers, "base_prefix");
  python.prefix = environment.directory.empty() ? python.base_prefix : environment.directory;
  python.kind = kind_of(python, environment);
  python.extension_suffixes = (*answers)["extension_suffix"];
  python.is_free_threaded = contains(first_value(*answers, "abi_flags"), "t");
  python.builtin_modules = (*answers)["builtin"];
  build_search_path(python, *answers, environment, variables, unknowns);
  return python;
}

}  // namespace gpuwhy::inventory
