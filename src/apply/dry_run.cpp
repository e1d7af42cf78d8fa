#include "apply/dry_run.hpp"

#include "apply/installer_settings.hpp"
#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

// An installer's reason for a refusal ends its output, and can run to pages.
std::string last_words_of(const system::ChildResult& result) {
  constexpr size_t kMostCharacters = 600;
  const std::string text = join(words(result.errors.empty() ? result.output : result.errors), " ");
  return text.size() <= kMostCharacters
             ? text
             : "... " + std::string(after(text.substr(text.size() - kMostCharacters), " "));
}

}  // namespace

repair::InstallerAnswer dry_run(CommandLine command, Installer installer,
                                const Variables& variables) {
  // Where an index serves no metadata, pip downloads whole wheels to read it.
  constexpr int kDeadlinesPerDryRun = 45;
  const bool is_uv = command.front() == "uv";
  const std::string name = installer == Installer::conda ? "conda" : (is_uv ? "uv" : "pip");
  Variables leaving_no_trace = variables;
  leaving_no_trace["PYTHONDONTWRITEBYTECODE"] = "1";
  const auto own = installer_variables(command, leaving_no_trace);
  const std::string program =
      contains(command[0], "/") ? command[0] : inventory::find_on_path(command[0], variables);
  if (!own || program.empty()) {
    return {repair::Answered::cannot_run, {}, !own ? own.error() : command[0] + " is not on PATH"};
  }
  const char* of_wheels =
      is_uv ? "--dry-run --color never" : "--dry-run --quiet --no-input --report -";
  const CommandLine flags = words(installer == Installer::conda ? "--dry-run --json" : of_wheels);
  command.front() = program;
  command.insert(command.end(), flags.begin(), flags.end());
  const system::ChildResult result =
      system::Child({.arguments = command,
                     .variables = *own,
                     .deadline = kDeadlinesPerDryRun * inventory::deadline(variables),
                     .largest_output = limits::kManifest,
                     .awaited = "the dry run of " + program})
          .wait();
  if (contains(result.errors, "no such option: --dry-run")) {
    return {repair::Answered::cannot_tell, {}, "pip has dry runs only from release 22.2 on"};
  }
  if (!result.succeeded()) {
    const bool has_answered = result.end == system::ChildResult::End::exited;
    return {has_answered ? repair::Answered::refused : repair::Answered::cannot_run,
            {},
            has_answered ? name + " cannot resolve it: " + last_words_of(result)
                         : name + " " + result.describe_end()};
  }
  const auto read_report = installer == Installer::conda ? moves_by_conda : moves_by_pip;
  const auto moves = is_uv ? moves_by_uv(result.errors) : read_report(result.output);
  return moves ? repair::InstallerAnswer{repair::Answered::resolved, *moves, ""}
               : repair::InstallerAnswer{
                     repair::Answered::cannot_tell, {}, name + " answered, but " + moves.error()};
}

}  // namespace gpuwhy::apply
