#include "apply/wheel_finder.hpp"

#include <filesystem>

#include "formats/logs/build_log.hpp"
#include "formats/packaging/dry_run.hpp"
#include "formats/packaging/installed_files.hpp"
#include "formats/packaging/metadata.hpp"
#include "system/files.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

// Beside the wheel that uv has built lie its unpacked copy and the sources, which may hold others.
std::string built_wheel_in(const std::string& directory) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(directory, error), end; each != end;
       each.increment(error)) {
    const std::string name = each->path().filename();
    if (name == "src" || name.starts_with("archive-")) {
      each.disable_recursion_pending();
    } else if (name.ends_with(".whl") && each->is_regular_file(error)) {
      return each->path();
    }
  }
  return "";
}

std::string with_bound(Requirement requirement, const std::string& bound) {
  std::ranges::copy(parse_specifiers(bound).value_or(Specifiers()),
                    std::back_inserter(requirement.specifiers));
  return requirement.text();
}

// A site without GitHub can keep the makers' files under the same paths.
std::string at_mirror(const std::string& address, const Variables& variables) {
  const std::string mirror = value_of(variables, "GPUWHY_MAKERS_URL");
  return mirror.empty() ? address : mirror + "/" + std::string(after(address, "://"));
}

}  // namespace

std::string with_placeholders(std::string text, const Variables& values) {
  for (const auto& [name, value] : values) {
    text = replaced(text, "{" + name + "}", value);
  }
  return text;
}

CommandLine WheelFinder::install(const CommandLine& arguments) const {
  // uv splits this flag's value at spaces, which an address has none of.
  const std::string constraints = is_uv() && contains(settings_.constraints, " ")
                                      ? file_address(settings_.constraints)
                                      : settings_.constraints;
  return concatenated(concatenated(settings_.installer, settings_.indexes),
                      concatenated({"-c", constraints}, arguments));
}

std::string WheelFinder::new_directory() {
  return join_path(settings_.scratch, std::to_string(++directories_));
}

Result<void> WheelFinder::add_tools(const std::vector<std::string>& requirements) {
  CommandLine needed;
  for (const std::string& text : requirements) {
    const std::string name = requirement_name(text);
    if (!has(settings_.installed, name) && !has(tool_names_, name)) {
      tool_names_.push_back(name);
      needed.push_back(text);
    }
  }
  if (needed.empty()) {
    return {};
  }
  runner_.say("fetching " + listed(needed) + ", for the build alone");
  return runner_
      .run(install(
               concatenated({"--target", tool_directories_.emplace_back(new_directory())}, needed)),
           settings_.variables)
      .map([](const std::string& /*printed*/) {});
}

// Without isolation a build sees the installed framework. What else it needs comes on PYTHONPATH.
Result<std::string> WheelFinder::run_with_tools(const CommandLine& command, Variables variables) {
  const auto more = embedded::pairs(builds::kData, "more_build_tools");
  const std::string path = value_of(variables, "PATH");
  while (true) {
    variables["PYTHONPATH"] = join(tool_directories_, ":");
    variables["PATH"] =
        join(tool_directories_, "/bin:") + (tool_directories_.empty() ? "" : "/bin:") + path;
    auto printed = runner_.run(command, variables);
    const std::string module = printed ? "" : module_missed_by_build(printed.error());
    const auto* tool = find_where(more, [&](const auto& each) { return each.first == module; });
    if (tool == nullptr || has(missed_modules_, module)) {
      return printed;
    }
    missed_modules_.push_back(module);
    // It may be there in a release that has dropped the module.
    std::erase(tool_names_, requirement_name(tool->second));
    std::erase(settings_.installed, requirement_name(tool->second));
    if (const auto added = add_tools({tool->second}); !added) {
      return failure(added.error());
    }
    std::rotate(tool_directories_.begin(), tool_directories_.end() - 1, tool_directories_.end());
  }
}

// The release that the installer would take. A source release tells its own by running its code.
Result<std::string> WheelFinder::resolve(const Wanted& wanted, const std::string& text,
                                         Among among) {
  const std::string& name = wanted.requirement.name;
  const std::string report = new_directory();
  CommandLine flags = is_uv() ? CommandLine{"--dry-run", "--reinstall-package", name}
                              : CommandLine{"--dry-run", "--upgrade", "--report", report};
  if (among == Among::sources) {
    flags = concatenated(flags, {"--no-binary", name});
  }
  flags = concatenated(flags, among == Among::wheels ? CommandLine{"--only-binary", name, text}
                                                     : CommandLine{"--no-build-isolation", text});
  Variables variables = wanted.known ? wanted.known->to_resolve : Variables();
  variables.insert(settings_.variables.begin(), settings_.variables.end());
  return run_with_tools(install(flags), variables).map([&](const std::string& printed) {
    const std::vector<Move> moves =
        is_uv()
            ? moves_by_uv(printed)
            : moves_by_pip(system::read_file(report).value_or("")).value_or(std::vector<Move>());
    const Move* move = find_where(moves, [&](const Move& each) { return each.name == name; });
    return move != nullptr ? move->version : "";
  });
}

Result<Wheel> WheelFinder::unpack(const CommandLine& source) {
  Wheel wheel{.name = "",
              .version = "",
              .unpacked = new_directory(),
              .files = {},
              .to_resolve = source,
              .to_install = source};
  // As when it is installed, or uv could take an earlier file of that name from its cache.
  const CommandLine flags{"--no-deps", "--force-reinstall", "--target", wheel.unpacked};
  const auto printed = runner_.run(install(concatenated(flags, source)), settings_.variables);
  if (!printed) {
    return failure(printed.error());
  }
  for (const std::string& name : system::list_directory(wheel.unpacked)) {
    if (name.ends_with(".dist-info/")) {
      wheel.name = normal_package_name(before(name, "-"));
      wheel.version = before(after(name, "-"), ".dist-info");
      for (const InstalledFile& file : files_in_wheel_record(
               system::read_file(join_path(wheel.unpacked, name) + "RECORD").value_or(""))) {
        wheel.files.push_back(file.path);
      }
    }
  }
  return wheel.name.empty() ? Result<Wheel>(failure(*printed)) : wheel;
}

std::optional<Wheel> WheelFinder::try_prebuilt(const CommandLine& source) {
  const auto wheel = unpack(source);
  const std::string misfit = wheel ? settings_.misfit_of(*wheel) : "";
  if (!misfit.empty()) {
    runner_.say("passing over " + source.back() + ": it " + misfit);
  }
  return wheel && misfit.empty() ? std::optional(*wheel) : std::nullopt;
}

std::optional<Wheel> WheelFinder::try_makers(const Wanted& wanted, const std::string& version) {
  const std::string& name = wanted.requirement.name;
  const builds::SourcePackage& known = *wanted.known;
  std::vector<CommandLine> on_index;
  std::vector<CommandLine> at_makers;
  for (Variables values : settings_.placeholders) {
    const std::string labelled = version + "+" + with_placeholders(known.label, values);
    values["version"] = version;
    values["file"] = join({replaced(name, "-", "_"), labelled, settings_.wheel_tags + ".whl"}, "-");
    const auto address = [&](const std::string& text) {
      return at_mirror(with_placeholders(text, values), settings_.variables);
    };
    if (!known.label.empty()) {
      add_once(on_index, {"--only-binary", name, join({name, labelled}, "==")});
    }
    if (!known.wheel_url.empty()) {
      add_once(at_makers, {address(known.wheel_url)});
    }
    if (!known.find_links.empty()) {
      add_once(at_makers, {"--only-binary", name, "--find-links", address(known.find_links),
                           join({name, version}, "==")});
    }
  }
  for (const auto* sources : {&on_index, &at_makers}) {
    for (const CommandLine& source : *sources) {
      if (auto wheel = try_prebuilt(source)) {
        return wheel;
      }
    }
  }
  return std::nullopt;
}

// Each try is a download, so only the last release of each series is looked at.
Result<Wheel> WheelFinder::earlier_wheel(const Wanted& wanted, std::string version) {
  constexpr int kMostSeries = 8;
  const std::string& name = wanted.requirement.name;
  for (int tries = 0; tries < kMostSeries; ++tries) {
    const std::string series = Version::parse(version).value_or(Version()).first(2).text();
    const std::string earlier = with_bound(wanted.requirement, "<" + series);
    const std::string next = resolve(wanted, earlier, Among::wheels).value_or("");
    if (next.empty()) {
      break;
    }
    version = next;
    if (auto wheel = try_prebuilt({"--only-binary", name, join({name, version}, "==")})) {
      return *wheel;
    }
  }
  return failure(name + " has no source release, and no wheel that fits back to " + version);
}

Result<Wheel> WheelFinder::from_index(const Wanted& wanted) {
  const std::string& name = wanted.requirement.name;
  const auto newest_wheel = resolve(wanted, wanted.text, Among::wheels);
  std::string version(before(newest_wheel.value_or(""), "+"));
  // Its only wheels may be years old.
  const std::string later =
      version.empty() ? wanted.requirement.text() : with_bound(wanted.requirement, ">" + version);
  Result<std::string> source = resolve(wanted, later, Among::both);
  if (!source && failed_in_source(source.error())) {
    source = add_tools(embedded::list(builds::kData, "build_tools")).and_then([&] {
      return resolve(wanted, later, Among::both);
    });
  }
  const bool has_source = source || failed_in_source(source.error());
  if (!newest_wheel && !has_source) {
    return failure(
        runner_.explained("no release of " + name + " can be added here", source.error()));
  }
  version = has_source ? source.value_or("") : version;
  if (auto wheel = wanted.known && !version.empty() ? try_makers(wanted, version) : std::nullopt) {
    return *wheel;
  }
  const std::string pin = version.empty() ? wanted.text : name + "==" + version;
  if (auto wheel = has_source ? std::nullopt : try_prebuilt({"--only-binary", name, pin})) {
    return *wheel;
  }
  if (!has_source && !version.empty()) {
    source = resolve(wanted, pin, Among::sources);
    if (!source && !failed_in_source(source.error())) {
      return earlier_wheel(wanted, version);
    }
  }
  return build(wanted, pin);
}

Result<Wheel> WheelFinder::build(const Wanted& wanted, const std::string& text) {
  const std::string cannot = "cannot build " + wanted.text;
  auto variables = settings_.prepare_build(wanted);
  if (!variables) {
    return failure(variables.error());
  }
  std::vector<std::string> tools = wanted.build_requires;
  std::ranges::copy(embedded::list(builds::kData, "build_tools"), std::back_inserter(tools));
  if (wanted.known) {
    std::ranges::copy(wanted.known->build_tools, std::back_inserter(tools));
  }
  // An installer's own cache could hold a build for another framework or GPU.
  const std::string output = new_directory();
  CommandLine command = is_uv() ? install({"--cache-dir", output, "--target", new_directory()})
                                : install({"--no-cache-dir", "--wheel-dir", output});
  if (!is_uv()) {
    *std::ranges::find(command, "install") = "wheel";
  }
  if (wanted.kind == Wanted::Kind::from_index) {
    command.insert(command.end(), {"--no-binary", wanted.requirement.name});
  }
  command.insert(command.end(), {"--verbose", "--no-deps", "--no-build-isolation", text});
  const auto printed = add_tools(tools).and_then([&] {
    runner_.say("building " + text + " with " + value_of(*variables, "MAX_JOBS") + " jobs");
    return run_with_tools(command, *variables);
  });
  const std::string made = built_wheel_in(output);
  if (!printed || made.empty()) {
    return failure(runner_.explained(cannot, printed ? "no wheel came of it" : printed.error()));
  }
  const std::string kept = join_path(settings_.kept, base_name(made));
  std::error_code error;
  std::filesystem::create_directories(settings_.kept, error);
  std::filesystem::rename(made, kept, error);
  auto wheel = unpack({kept}).map_error(
      [&](const std::string& said) { return runner_.explained(cannot, said); });
  if (const std::string misfit = wheel ? settings_.misfit_of(*wheel) : ""; !misfit.empty()) {
    return failure(kept + " was built, but it " + misfit);
  }
  if (wheel && wanted.kind == Wanted::Kind::from_index) {
    // Or `pip freeze` would name a file in the cache.
    wheel->to_install = {"--no-index", "--find-links", settings_.kept,
                         wheel->name + "==" + wheel->version};
  } else if (wheel) {
    static_cast<void>(system::write_file(kept + ".from", text));
  }
  return wheel.map([&](Wheel built) {
    built.built = kept;
    return built;
  });
}

Result<Wheel> WheelFinder::obtain(const Wanted& wanted) {
  switch (wanted.kind) {
    case Wanted::Kind::from_index: return from_index(wanted);
    case Wanted::Kind::source: return build(wanted, wanted.text);
    case Wanted::Kind::wheel: break;
  }
  auto wheel = unpack({wanted.text}).map_error([&](const std::string& printed) {
    return runner_.explained("cannot read " + wanted.text, printed);
  });
  const std::string misfit = wheel ? settings_.misfit_of(*wheel) : "";
  return misfit.empty() ? wheel : failure(wanted.text + " does not fit: it " + misfit);
}

}  // namespace gpuwhy::apply
