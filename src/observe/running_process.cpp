#include "observe/running_process.hpp"

#include "inventory/choose_python.hpp"
#include "inventory/launch.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "system/trace_record.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {
namespace {

using State = SeenLibrary::State;

constexpr std::string_view kDeleted = " (deleted)";
constexpr std::string_view kNul("\0", 1);

std::string without_deleted_suffix(std::string path) {
  path.resize(path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
  return path;
}

// NFS keeps a deleted file under another name while it is in use.
State state_of(const std::string& mapped) {
  if (!mapped.ends_with(kDeleted)) {
    return base_name(mapped).starts_with(".nfs") ? State::deleted : State::loaded;
  }
  return system::is_file(without_deleted_suffix(mapped)) ? State::replaced : State::deleted;
}

bool sees_our_files(const std::string& proc, const SeenProcess& process) {
  const auto is_ours = [&](const std::string& path) {
    const auto theirs = system::MappedFile::open(proc + "/root" + path);
    const auto ours = system::MappedFile::open(path);
    return !theirs || (ours && ours->identity() == theirs->identity());
  };
  return is_ours(process.executable) &&
         std::ranges::all_of(process.libraries,
                             [&](const SeenLibrary& library) { return is_ours(library.path); });
}

// A virtual environment is identified by the name that Python was started under, not by its file.
// Where a program has changed its title, only the packages that it has mapped still tell.
std::string interpreter_of(const SeenProcess& process, const Variables& variables) {
  const std::string first = process.arguments.empty() ? "" : process.arguments.front();
  std::vector<std::string> names{process.program,
                                 contains(first, "/")
                                     ? normal_path(join_path(process.working_directory, first))
                                     : inventory::find_on_path(first, variables)};
  for (const SeenLibrary& library : process.libraries) {
    if (contains(library.opened_as, "/site-packages/")) {
      names.push_back(std::string(before(library.opened_as, "/lib/python")) + "/bin/python");
    }
  }
  const std::string* found = find_where(names, [&](const std::string& name) {
    return !name.empty() && system::real_path(name) == process.executable;
  });
  return found != nullptr ? *found : process.executable;
}

bool is_traced(const std::string& name) {
  return std::ranges::any_of(system::kTracedVariables,
                             [&](const char* start) { return (name + "=").starts_with(start); });
}

}  // namespace

// Lines are "START-END MODE OFFSET DEVICE INODE PATH". The kernel hands out addresses downwards, so
// from the last line back is about the order of loading.
void parse_proc_maps(const std::string& text, SeenProcess& process) {
  std::vector<std::string> rows = lines(text);
  std::ranges::reverse(rows);
  for (const std::string& row : rows) {
    const std::string mapped = row.substr(std::min(row.find('/'), row.size()));
    const std::string path = without_deleted_suffix(mapped);
    process.has_gpu_open =
        process.has_gpu_open || path.starts_with("/dev/nvidia") || path == "/dev/dxg";
    const bool is_code = contains(before(after(row, " "), " "), "x");
    if (is_code && !path.empty() && !path.starts_with("/memfd:") &&
        !path.starts_with("/dev/zero") && path != process.executable &&
        std::ranges::count(process.libraries, path, &SeenLibrary::path) == 0) {
      process.libraries.push_back({state_of(mapped),
                                   {std::string(base_name(path)), "", {FoundBy::unseen}, {}, {}},
                                   path,
                                   path});
    }
  }
}

Result<SeenProcess> read_running_process(int id) {
  const std::string proc = "/proc/" + std::to_string(id);
  const std::string who = "process " + std::to_string(id);
  if (!system::is_directory(proc)) {
    return failure("there is no " + who + " on this machine");
  }
  const auto executable = system::link_target(proc + "/exe");
  const auto variables = system::read_file(proc + "/environ");
  const auto map = system::read_file(proc + "/maps");
  if (!executable || !variables || !map) {
    return failure(contains(system::read_file(proc + "/stat").value_or(""), ") Z ")
                       ? who + " has ended"
                       : who + " cannot be read. Run gpuwhy as the user that started it");
  }
  SeenProcess process;
  process.id = id;
  process.is_running = true;
  process.executable = without_deleted_suffix(*executable);
  if (!process.is_python()) {
    return failure(who + " is " + process.executable +
                   ", not a Python. In a notebook, os.getpid() gives the kernel's number");
  }
  process.working_directory =
      without_deleted_suffix(system::link_target(proc + "/cwd").value_or("/"));
  process.arguments = split(system::read_file(proc + "/cmdline").value_or(""), kNul);
  process.arguments.resize(std::max<size_t>(process.arguments.size(), 1) - 1);
  for (const std::string& entry : words(*variables, kNul)) {
    if (contains(entry, "=")) {
      process.variables.emplace(before(entry, "="), after(entry, "="));
    }
  }
  parse_proc_maps(*map, process);
  if (!sees_our_files(proc, process)) {
    return failure(who + " sees other files, as in a container. Run gpuwhy in there");
  }
  return process;
}

Result<inventory::Inventory> examine_process(const SeenProcess& process, inventory::Request request,
                                             Variables variables) {
  // A program that changes its title overwrites what /proc/PID/environ shows.
  const bool has_variables = !process.is_running || process.variables.contains("PATH");
  std::erase_if(variables, [&](const auto& entry) {
    return has_variables && (process.is_running || is_traced(entry.first));
  });
  for (const auto& [name, value] : process.variables) {
    variables[name] = value;
  }
  variables.erase(system::kTraceVariable);
  variables.erase("LD_AUDIT");
  CommandLine command = process.arguments;
  command.resize(std::max<size_t>(command.size(), 1));
  command.front() = interpreter_of(process, variables);
  auto inventory = inventory::examine_launch(command, request, variables);
  if (!inventory) {
    // Its script may have been changed or moved since.
    request.python = request.python.empty() ? command.front() : request.python;
    inventory = inventory::examine_machine(request, variables);
  }
  if (inventory && (request.python.empty() || request.python == command.front())) {
    inventory->world->python.chosen_because = "that of process " + std::to_string(process.id);
  }
  if (inventory && !has_variables) {
    inventory->world->unknowns.push_back(
        {"which environment variables process " + std::to_string(process.id) + " has",
         "/proc shows no PATH for it, so those of this shell fill the gaps"});
  }
  return inventory;
}

}  // namespace gpuwhy::observe
