#include "replay/library_search.hpp"

#include <cctype>
#include <unordered_set>

#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// "$ORIGIN" and "${ORIGIN}", but not "$ORIGINAL".
std::string with_token(std::string text, const std::string& name, const std::string& value) {
  for (const std::string& token : {"${" + name + "}", "$" + name}) {
    for (size_t at = text.find(token); at != std::string::npos; at = text.find(token, at)) {
      const auto next = static_cast<unsigned char>(text[at + token.size()]);
      const bool whole = token.ends_with('}') || (std::isalnum(next) == 0 && next != '_');
      if (whole) {
        text.replace(at, token.size(), value);
      }
      at += whole ? value.size() : 1;
    }
  }
  return text;
}

}  // namespace

std::string LibrarySearch::expand(std::string_view path, const std::string& origin) const {
  const World& world = explorer_.world();
  std::string text(path);
  if (contains(text, "$")) {
    text = with_token(with_token(text, "LIB", world.loader.lib_token), "PLATFORM",
                      world.loader.platform_token);
    text = with_token(text, "ORIGIN", origin);
  }
  while (text.size() > 1 && text.ends_with('/')) {
    text.pop_back();
  }
  return join_path(world.working_directory, text);
}

void LibrarySearch::add_places(std::vector<Place>& route, FoundBy stage, const std::string& list,
                               const std::string& origin, const std::string& supplied_by) {
  if (list.empty()) {
    return;
  }
  std::unordered_set<std::string> seen;
  // An empty entry means the working directory.
  for (const std::string& entry : split(list, stage == FoundBy::library_path ? ":;" : ":")) {
    const std::string directory = expand(entry, origin);
    if (seen.insert(directory).second) {
      route.push_back({stage, directory, supplied_by});
    }
  }
}

const std::vector<std::string>& LibrarySearch::existing_directories(const std::string& directory) {
  const auto [entry, added] = existing_.try_emplace(directory);
  if (added && explorer_.is_directory(directory)) {
    for (const std::string& subdirectory : explorer_.world().loader.subdirectories) {
      if (explorer_.is_directory(join_path(directory, before(subdirectory, "/"))) &&
          explorer_.is_directory(join_path(directory, subdirectory))) {
        entry->second.push_back(join_path(directory, subdirectory));
      }
    }
    entry->second.push_back(directory);
  }
  return entry->second;
}

LibrarySearch::Verdict LibrarySearch::try_file(const std::string& path, SearchResult& result) {
  const auto pass_over = [&](std::string reason, Verdict verdict = Verdict::go_on) {
    result.lookup.obstacles.push_back({normal_path(path), std::move(reason)});
    return verdict;
  };
  const auto stop_at = [&](std::string damage) {
    result.path = path;
    result.damage = std::move(damage);
    return Verdict::done;
  };
  switch (explorer_.file(path)) {
    case FileKind::absent: return Verdict::go_on;
    case FileKind::forbidden: return pass_over("may not be read by this user");
    case FileKind::dangling_link: return pass_over("is a link to a file that does not exist");
    case FileKind::link_loop: return pass_over("is a loop of links", Verdict::end_of_list);
    case FileKind::directory: return stop_at("it is a directory");
    case FileKind::special:
      result.fatal = true;
      return stop_at("it is a FIFO or a device, not a file");
    case FileKind::regular: break;
  }
  const Library& library = explorer_.library(path);
  const int machine = explorer_.world().loader.machine;
  if (library.forbidden) {
    return pass_over("may not be read by this user");
  }
  if (library.elf && library.elf->machine != machine) {
    return pass_over("is built for " + machine_name(library.elf->machine) + ", not for " +
                     machine_name(machine));
  }
  result.library = library.elf ? &library : nullptr;
  return stop_at(library.damage);
}

LibrarySearch::Verdict LibrarySearch::try_place(const Place& place, bool skip_default_directories,
                                                SearchResult& result) {
  const std::string& name = result.lookup.name;
  if (place.stage == FoundBy::cache) {
    const auto& cached = explorer_.cached_libraries(name);
    const auto entry = cached.find(name);
    const auto holds_it = [&](const std::string& directory) {
      return is_inside(entry->second, directory);
    };
    if (entry == cached.end() ||
        (skip_default_directories &&
         std::ranges::any_of(explorer_.world().loader.default_directories, holds_it))) {
      return Verdict::go_on;
    }
    return try_file(entry->second, result);
  }
  Verdict verdict = Verdict::go_on;
  for (const std::string& directory : existing_directories(place.directory)) {
    verdict = try_file(join_path(directory, name), result);
    if (verdict == Verdict::done) {
      break;
    }
  }
  return verdict;
}

SearchResult LibrarySearch::find(const std::string& name, const Route& route,
                                 bool skip_default_directories) {
  SearchResult result;
  result.lookup.name = name;
  result.lookup.route = route;
  // Any error but "no such file" and "no permission" makes the loader drop the rest of that list.
  const Place* dropped = nullptr;
  for (const Place& place : *route) {
    if (dropped != nullptr && place.stage == dropped->stage &&
        place.supplied_by == dropped->supplied_by) {
      continue;
    }
    const Verdict verdict = try_place(place, skip_default_directories, result);
    dropped = verdict == Verdict::end_of_list ? &place : nullptr;
    if (verdict == Verdict::done) {
      result.lookup.place = place;
      break;
    }
  }
  return result;
}

SearchResult LibrarySearch::open(const std::string& path) {
  SearchResult result;
  result.lookup.name = base_name(path);
  result.lookup.place = {FoundBy::path, parent_of(path)};
  try_file(path, result);
  return result;
}

}  // namespace gpuwhy::replay
