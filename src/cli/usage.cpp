#include "cli/usage.hpp"

#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

using report::Page;
using report::Tone;

constexpr size_t kWidestTerm = 23;

void write_heading(Page& page, const std::string& heading) {
  page.gap();
  page.line(heading + ":", "", Tone::bold);
}

void write_entry(Page& page, const std::string& term, const std::string& help, size_t width) {
  const bool fits = term.size() <= width;
  if (!fits) {
    page.whole_line("  " + term);
  }
  std::string lead = fits ? "  " + term : "";
  lead.resize(width + 4, ' ');
  page.line(lead, help);
}

std::string term_for(const Argument& argument) {
  return std::string(trimmed(join(argument.flags, ", ") + " " + argument.value));
}

std::string synopsis_of(const Command& command) {
  std::string synopsis = "gpuwhy " + command.name;
  for (const Argument& argument : command.arguments) {
    if (argument.flags.empty()) {
      const std::string value = argument.value + (argument.repeats ? "..." : "");
      synopsis += argument.required ? " " + value : " [" + value + "]";
    }
  }
  const bool has_flags = std::ranges::any_of(
      command.arguments, [](const Argument& each) { return !each.flags.empty(); });
  return synopsis + (has_flags ? " [FLAGS]" : "") +
         (command.starts_another() ? " -- COMMAND..." : "");
}

void write_command(Page& page, const Command& command) {
  page.paragraph(command.summary + ".");
  write_heading(page, "Usage");
  page.whole_line("  " + synopsis_of(command));
  write_heading(page, "Examples");
  for (const std::string& example : command.examples) {
    page.whole_line("  " + example);
  }
  std::vector<std::string> headings;
  for (const Argument& argument : command.arguments) {
    add_once(headings, argument.heading);
  }
  std::erase(headings, "");
  for (const std::string& heading : headings) {
    write_heading(page, heading);
    for (const Argument& argument : command.arguments) {
      if (argument.heading == heading) {
        write_entry(page, term_for(argument), argument.help, kWidestTerm);
      }
    }
  }
}

void write_overview(Page& page) {
  constexpr size_t kWidestName = 11;
  page.paragraph(
      "Says why a Python program cannot use its NVIDIA GPU, and repairs it without root.");
  write_heading(page, "Usage");
  page.whole_line("  gpuwhy [SCRIPT] [FLAGS]    # short for gpuwhy check");
  page.whole_line("  gpuwhy COMMAND ...");
  page.whole_line("  gpuwhy COMMAND --help      # its flags, and examples");
  page.whole_line("  gpuwhy --version");
  write_heading(page, "Examples");
  page.whole_line("  gpuwhy train.py            # will it get the GPU, and if not, why?");
  page.whole_line("  gpuwhy explain job.out     # why did it fail?");
  page.whole_line("  gpuwhy fix train.py        # what would repair it for good?");
  write_heading(page, "Commands");
  for (const Command& command : commands()) {
    write_entry(page, command.name, command.summary, kWidestName);
  }
  write_heading(page, "Common flags");
  for (const char* name : {"--python", "--imports", "--gpu", "--driver", "--format", "--ignore"}) {
    const Argument& flag = *find_command("check")->flag(name);
    write_entry(page, term_for(flag), flag.help, kWidestTerm);
  }
  write_heading(page, "Exit status");
  write_entry(page, "0", "No error was found", 1);
  write_entry(page, "1", "At least one error was found", 1);
  write_entry(page, "2", "Bad usage, or input that cannot be read", 1);
  write_entry(page, "3", "No error was found, but a fact that is needed to say ok is unknown", 1);
}

}  // namespace

const Argument* Command::flag(std::string_view word) const {
  return find_where(arguments, [&](const Argument& each) { return has(each.flags, word); });
}

const Command* find_command(std::string_view name) {
  return find_where(commands(), [&](const Command& each) { return each.name == name; });
}

std::string help_for(const Command* command, report::Terminal terminal) {
  Page page(terminal);
  if (command != nullptr) {
    write_command(page, *command);
  } else {
    write_overview(page);
  }
  return page.text();
}

}  // namespace gpuwhy::cli
