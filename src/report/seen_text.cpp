#include "report/text.hpp"

#include <fmt/format.h>

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::report {
namespace {

using State = SeenLibrary::State;

std::string title_of(const SeenProcess& process) {
  constexpr size_t kWidestName = 60;
  std::vector<std::string> command = process.arguments;
  command.resize(std::max<size_t>(command.size(), 1), process.program);
  command.front() = std::string(base_name(command.front()));
  const std::string text = join(words(join(command, " ")), " ");
  return text.size() > kWidestName ? text.substr(0, kWidestName) + "..." : text;
}

std::string in_words(const SeenLibrary& library) {
  const Lookup& lookup = library.lookup;
  const std::string asker(base_name(lookup.requested_by));
  if (library.state == State::not_found) {
    return lookup.name + ", sought by " + asker;
  }
  std::vector<std::string> notes;
  if (library.release.version) {
    notes.push_back(library.release.version->text());
  }
  if (!asker.empty()) {
    notes.push_back("for " + std::string(before(asker, ".cpython")));
    notes.push_back("by " + std::string(name_of(lookup.place.stage)));
  }
  return library.path + (notes.empty() ? "" : "  (" + join(notes, ", ") + ")");
}

// Frameworks try several names and places in turn, and a miss on the way to a hit says nothing.
bool was_found_in_the_end(const SeenProcess& process, const SeenLibrary& miss) {
  return std::ranges::any_of(process.libraries, [&](const SeenLibrary& each) {
    return each.is_mapped() &&
           tables::library_stem(each.lookup.name) == tables::library_stem(miss.lookup.name);
  });
}

using Rows = std::vector<std::pair<std::string, std::string>>;

Rows rows_of(const Report& report, const SeenProcess& process) {
  Rows rows;
  for (const State state : {State::loaded, State::replaced, State::deleted, State::not_found}) {
    for (const SeenLibrary& library : process.libraries) {
      if (library.state == state && report.lists(library) &&
          (state != State::not_found || !was_found_in_the_end(process, library))) {
        add_once(rows, {state == State::not_found ? "missed" : std::string(name_of(state)),
                        shortened(report.world, in_words(library))});
      }
    }
  }
  return rows;
}

// The workers of one job load the same files, and are shown once.
void write_processes(Page& page, const Report& report) {
  struct Group {
    Rows rows;
    std::vector<const SeenProcess*> processes;
  };
  std::vector<Group> groups;
  for (const SeenProcess& process : report.observation->processes) {
    const Rows rows = rows_of(report, process);
    Group* same = find_where(groups, [&](const Group& each) { return each.rows == rows; });
    (same != nullptr ? *same : groups.emplace_back(Group{rows, {}})).processes.push_back(&process);
  }
  for (const auto& [rows, processes] : groups) {
    if (rows.empty()) {
      continue;
    }
    page.gap();
    page.line(
        fmt::format("process {}{}: ", processes.front()->id,
                    processes.size() > 1 ? fmt::format(" and {} more", processes.size() - 1) : ""),
        title_of(*processes.front()), Tone::bold);
    std::string last;
    for (const auto& [label, text] : rows) {
      page.row(std::exchange(last, label) == label ? "" : label, text);
    }
  }
}

std::string in_words(const Difference& difference) {
  const auto& [kind, process, name, predicted, seen] = difference;
  switch (kind) {
    case Difference::Kind::other_file: return name + " is " + seen + ", not " + predicted;
    case Difference::Kind::not_found:
      return name + " was not found, though " + predicted + " was to be";
    case Difference::Kind::found: return name + " was to fail, but is " + seen;
    case Difference::Kind::not_loaded:
      return predicted + " was to be loaded at import, and was not";
    case Difference::Kind::not_predicted: return seen + " was loaded, which was not foreseen";
    case Difference::Kind::import: break;
  }
  return name + " was imported in a way that the source does not show";
}

}  // namespace

void write_observation(Page& page, const Report& report) {
  const Observation& observation = *report.observation;
  write_processes(page, report);
  for (const SeenCompiler& compiler : observation.compilers) {
    page.row("ran", fmt::format("{}  ({}{} time{})", shortened(report.world, compiler.path),
                                compiler.version ? compiler.version->text() + ", " : "",
                                compiler.runs, compiler.runs > 1 ? "s" : ""));
  }
  page.gap();
  if (!observation.judged.empty()) {
    page.line("differences from the prediction:", observation.differences.empty() ? " none" : "",
              Tone::bold);
  }
  for (const Difference& difference : observation.differences) {
    page.line("  - ", shortened(report.world, in_words(difference)));
  }
  if (!observation.end_in_words.empty()) {
    page.line("the command ", observation.end_in_words);
  }
}

}  // namespace gpuwhy::report
