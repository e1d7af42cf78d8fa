#include "apply/uv.hpp"

#include "apply/cache.hpp"
#include "apply/installer_settings.hpp"
#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "inventory/toolchain.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "util/limits.hpp"
#include "util/version.hpp"

namespace gpuwhy::apply {
namespace {

// From this release on, --exclude-newer-package can also admit files without a date.
constexpr const char* kOldestUv = "0.10";

std::string cached_uv(const Variables& variables) {
  return inventory::cache_directory(variables) + "/tools/uv";
}

CommandLine source_options(const ResolverQuestion& question) {
  CommandLine options;
  for (const std::string& each : question.index_options) {
    append_to(options, {std::string(before(each, " ")), std::string(after(each, " "))});
  }
  // As for pip, or an index with a few of PyPI's packages would hide the other releases of those.
  if (!options.empty()) {
    append_to(options, {"--index-strategy", "unsafe-best-match"});
  }
  if (!question.date.empty()) {
    append_to(options, {"--exclude-newer", question.date + "T23:59:59Z"});
    for (const std::string& name : question.of_any_date) {
      append_to(options, {"--exclude-newer-package", name + "=false"});
    }
  }
  return options;
}

// A source release may compile itself whole only to tell what it requires.
Refusal refusal_after_hang(const std::string& printed) {
  std::string last;
  for (const std::string& line : lines(printed)) {
    const std::string package(trimmed(after(line, "Building ")));
    last = package.empty() || contains(printed, "Built " + package) ? last : package;
  }
  return read_refusal(last.empty() ? "it did not answer in time. GPUWHY_DEADLINE allows more"
                                   : "Failed to build `" + last + "`\nerror: it took too long");
}

}  // namespace

std::string find_uv(const Variables& variables) {
  const std::string cached = cached_uv(variables);
  for (const std::string& each :
       {inventory::find_on_path("uv", variables), is_in_cache(cached) ? cached + "/bin/uv" : ""}) {
    if (!each.empty() &&
        Version::parse(after(inventory::run_with_deadline({each, "--version"}, variables).output,
                             " ")) >= Version::parse(kOldestUv)) {
      return system::absolute_path(each);
    }
  }
  return "";
}

Result<std::string> fetch_uv(const Variables& variables, LoggedRunner& runner) {
  const std::string directory = cached_uv(variables);
  const std::string wanted = std::string("uv>=") + kOldestUv;
  const std::string python = any_python(variables);
  std::vector<CommandLine> commands{
      python.empty() ? CommandLine()
                     : CommandLine{python, "-I", "-m", "pip", "install", "--only-binary",
                                   ":all:", "--target", directory, wanted},
      conda_forge_command(find_conda(variables), directory, {wanted})};
  std::erase(commands, CommandLine());
  Variables own = variables;
  own["PIP_USER"] = own["PIP_REQUIRE_VIRTUALENV"] = "0";
  Result<void> made = failure(
      "there is no pip, conda or micromamba here to fetch uv with. Install it as "
      "https://docs.astral.sh/uv says, which needs no root");
  for (const CommandLine& command : commands) {
    const auto fetch = [&] {
      return runner.run(command, own)
          .map([](const std::string& /*printed*/) {})
          .map_error([&](const auto& said) { return runner.explained("cannot fetch uv", said); });
    };
    made = made ? made
                : make_once(directory, fetch, [&] { runner.say("another gpuwhy is fetching uv"); });
  }
  return made.map([&] { return directory + "/bin/uv"; });
}

std::string any_python(const Variables& variables) {
  const std::string path = inventory::find_on_path("python", variables);
  return path.empty() ? inventory::find_on_path("python3", variables) : path;
}

std::string find_conda(const Variables& variables) {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (std::string path = inventory::find_on_path(name, variables); !path.empty()) {
      return path;
    }
  }
  return optional_value(variables, "CONDA_EXE").value_or(value_of(variables, "MAMBA_EXE"));
}

CommandLine conda_forge_command(const std::string& conda, const std::string& prefix,
                                const std::vector<std::string>& specs) {
  const CommandLine start{conda, "create",     "-y", "-p", prefix, "--override-channels",
                          "-c",  "conda-forge"};
  return conda.empty() ? CommandLine() : concatenated(start, specs);
}

Result<Uv> Uv::open(const std::string& program, const std::string& scratch, const std::string& cpu,
                    const Variables& variables) {
  return installer_variables({"uv"}, with_indexes_of_pip(variables)).map([&](Variables own) {
    // These would choose another Python, other builds or another day than the ones asked for.
    for (const std::string& name :
         words("UV_PYTHON UV_SYSTEM_PYTHON UV_TORCH_BACKEND UV_EXCLUDE_NEWER UV_RESOLUTION "
               "VIRTUAL_ENV PYTHONHOME")) {
      own.erase(name);
    }
    own["GIT_TERMINAL_PROMPT"] = "0";
    if (inventory::find_on_path("uv", own) != program) {
      own["PATH"] = parent_of(program) + ":" + value_of(own, "PATH");
    }
    return Uv(program, scratch, cpu, std::move(own));
  });
}

CommandLine Uv::command(const CommandLine& arguments) const {
  return concatenated({program_, "--directory", scratch_, "--color", "never"}, arguments);
}

std::string Uv::find_python(const std::string& version, bool may_lack_parts) {
  static constexpr const char* kIsWhole =
      "import bz2, ctypes, lzma, os, sqlite3, ssl, sysconfig, zlib; "
      "os.stat(sysconfig.get_paths()['include'] + '/Python.h')";
  if (const auto known = pythons_.find(version); known != pythons_.end() && !may_lack_parts) {
    return known->second;
  }
  // pyenv's shims run only the releases that are chosen.
  const std::string pyenv =
      optional_value(variables_, "PYENV_ROOT").value_or(value_of(variables_, "HOME") + "/.pyenv");
  std::vector<std::string> found;
  for (const std::string& name : system::list_directory(pyenv + "/versions", version + ".")) {
    found.push_back(pyenv + "/versions/" + name + "bin/python");
  }
  const auto is_usable = [&](const std::string& path) {
    return inventory::run_with_deadline({path, "-I", "-c", may_lack_parts ? "" : kIsWhole},
                                        variables_)
        .succeeded();
  };
  if (const std::string* path = find_where(found, is_usable)) {
    return pythons_[version] = *path;
  }
  const std::string path(
      trimmed(inventory::run_with_deadline(command({"python", "find", "--system", "--no-project",
                                                    "--no-python-downloads", "cpython@" + version}),
                                           variables_)
                  .output));
  return pythons_[version] = !path.empty() && is_usable(path) ? path : "";
}

ResolverAnswer Uv::resolve(const ResolverQuestion& question) {
  constexpr int kDeadlinesPerAnswer = 15;
  if (system::DeferredSignals::received()) {
    return tl::unexpected(Refusal{.text = "interrupted"});
  }
  for (const auto& [name, text] : {std::pair("requirements.in", join(question.requirements, "\n")),
                                   {"constraints.in", join(question.constraints, "\n")},
                                   {"overrides.in", join(question.overrides, "\n")},
                                   {"pylock.toml", as_pylock(question.preferred)}}) {
    if (const auto written = system::write_file(join_path(scratch_, name), text); !written) {
      return tl::unexpected(Refusal{.text = written.error()});
    }
  }
  CommandLine arguments = words(
      "pip compile requirements.in -o pylock.toml --no-python-downloads --no-header --no-progress");
  append_to(arguments, words(question.constraints.empty() ? "" : "-c constraints.in"));
  append_to(arguments, words(question.overrides.empty() ? "" : "--overrides overrides.in"));
  const std::string python = find_python(question.python, false);
  append_to(arguments, python.empty() ? CommandLine{"--python-version", question.python + ".99"}
                                      : CommandLine{"--python", python});
  append_to(arguments, words(cpu_.empty() ? "" : "--python-platform " + cpu_ + "-manylinux_2_35"));
  append_to(arguments, words(question.follows_dependencies ? "" : "--no-deps"));
  append_to(arguments, words(question.takes_lowest ? "--resolution lowest" : ""));
  append_to(arguments, words(question.needs_wheels ? "--only-binary :all:" : ""));
  const system::ChildResult result =
      system::Child({.arguments = command(concatenated(arguments, source_options(question))),
                     .variables = variables_,
                     .deadline = kDeadlinesPerAnswer * inventory::deadline(variables_),
                     .largest_output = limits::kManifest,
                     .awaited = "uv to resolve the packages"})
          .wait();
  if (!result.succeeded()) {
    return tl::unexpected(
        result.end == system::ChildResult::End::hung
            ? refusal_after_hang(result.errors)
            : read_refusal(result.errors.empty() ? "it " + result.describe_end() : result.errors));
  }
  return read_pylock(result.output).map_error([](const std::string& cause) {
    return Refusal{.text = cause};
  });
}

Result<void> Uv::install(const std::string& python, const Lock& had, const Lock& wanted,
                         const ResolverQuestion& settings, LoggedRunner& runner) const {
  CommandLine gone;
  for (const auto& [name, package] : had) {
    if (!wanted.contains(name)) {
      gone.push_back(name);
    }
  }
  std::string pins;
  for (const auto& [name, package] : wanted) {
    pins += pin_of(name, package) + "\n";
  }
  const auto run = [&](const CommandLine& arguments) {
    return runner.run(command(concatenated(arguments, {"--python", python})), variables_)
        .map([](const std::string& /*printed*/) {});
  };
  return (gone.empty() ? Result<void>() : run(concatenated({"pip", "uninstall"}, gone)))
      .and_then([&] { return system::write_file(scratch_ + "/pins.txt", pins); })
      .and_then([&] {
        return run(
            concatenated(words("pip install --no-deps -r pins.txt"), source_options(settings)));
      });
}

}  // namespace gpuwhy::apply
