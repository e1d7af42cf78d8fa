#include "replay/modules.hpp"

#include "util/text.hpp"

namespace gpuwhy::replay {

using Origin = SearchEntry::Origin;

ModuleFinder::ModuleFinder(Explorer& explorer)
    : explorer_(explorer),
      search_path_(explorer.world().python.search_path.begin(),
                   explorer.world().python.search_path.end()) {}

void ModuleFinder::prepend(const std::string& directory) {
  if (!search_path_.empty() && search_path_.front().path == directory &&
      search_path_.front().origin == Origin::program) {
    return;
  }
  search_path_.push_front({directory, Origin::program});
  --first_;
}

void ModuleFinder::append(const std::string& directory) {
  search_path_.push_back({directory, Origin::program});
}

void ModuleFinder::remove(const std::string& directory) {
  std::erase_if(search_path_, [&](const SearchEntry& entry) { return entry.path == directory; });
  indexed_ = {first_, first_};
  holders_.clear();
}

// The World's table is ordered, and its keys have long beginnings in common.
const std::vector<std::string>& ModuleFinder::listing(const std::string& directory) {
  const auto [entry, is_new] = listings_.try_emplace(directory);
  return *(is_new ? entry->second = &explorer_.listing(directory) : entry->second);
}

bool ModuleFinder::has_name_like(const std::string& directory, const std::string& name) {
  const std::vector<std::string>& names = listing(directory);
  const auto next = std::ranges::lower_bound(names, name);
  return next != names.end() && next->starts_with(name);
}

bool ModuleFinder::may_hold(const Module& package, const std::string& name) {
  return std::ranges::any_of(package.directories,
                             [&](const std::string& each) { return has_name_like(each, name); });
}

std::optional<Module> ModuleFinder::find_file(const std::string& directory,
                                              const std::string& stem) {
  const std::vector<std::string>& names = listing(directory);
  const auto holds = [&](const std::string& suffix) {
    return std::ranges::binary_search(names, stem + suffix);
  };
  for (const std::string& suffix : explorer_.world().python.extension_suffixes) {
    if (holds(suffix)) {
      return Module{Module::Kind::extension, join_path(directory, stem + suffix)};
    }
  }
  if (holds(".py")) {
    return Module{Module::Kind::source, join_path(directory, stem + ".py")};
  }
  return holds(".pyc") ? std::optional(Module{}) : std::nullopt;
}

std::optional<Module> ModuleFinder::find_in(const std::string& directory, const std::string& name) {
  if (!has_name_like(directory, name)) {
    return std::nullopt;
  }
  const std::string inner = join_path(directory, name);
  const bool has_directory = std::ranges::binary_search(listing(directory), name + "/");
  if (auto package = has_directory ? find_file(inner, "__init__") : std::nullopt) {
    package->directories = {inner};
    return package;
  }
  if (auto module = find_file(directory, name)) {
    return module;
  }
  return has_directory ? std::optional(Module{Module::Kind::namespace_package, "", {inner}})
                       : std::nullopt;
}

// A directory without __init__.py counts only if no later entry has a real module of that name.
std::optional<Module> ModuleFinder::find_among(const std::vector<SearchEntry>& entries,
                                               const std::string& name) {
  std::optional<Module> portions;
  for (const SearchEntry& entry : entries) {
    std::optional<Module> module = find_in(entry.path, name);
    if (!module) {
      continue;
    }
    module->root = entry;
    if (module->kind != Module::Kind::namespace_package) {
      return module;
    }
    if (portions) {
      portions->directories.push_back(module->directories.front());
    } else {
      portions = module;
    }
  }
  return portions;
}

// Those that may hold it. A short path is not indexed, so that its end may never be listed.
std::vector<SearchEntry> ModuleFinder::entries_for(const std::string& name) {
  constexpr size_t kLongPath = 64;
  if (search_path_.size() < kLongPath) {
    return {search_path_.begin(), search_path_.end()};
  }
  const auto entry = [&](ptrdiff_t number) -> const SearchEntry& {
    return search_path_[static_cast<size_t>(number - first_)];
  };
  const auto index = [&](ptrdiff_t number) {
    for (const std::string& file : explorer_.listing(entry(number).path)) {
      holders_[file.substr(0, file.find_first_of("./"))].insert(number);
    }
  };
  while (indexed_.first > first_) {
    index(--indexed_.first);
  }
  while (indexed_.second < first_ + std::ssize(search_path_)) {
    index(indexed_.second++);
  }
  std::vector<SearchEntry> entries;
  std::ranges::transform(holders_[name], std::back_inserter(entries), entry);
  return entries;
}

std::optional<Module> ModuleFinder::find_top_level(const std::string& name) {
  const Interpreter& python = explorer_.world().python;
  if (has(python.builtin_modules, name)) {
    return Module{.root = {"", Origin::standard_library}};
  }
  std::optional<Module> module = find_among(entries_for(name), name);
  if (const auto editable = python.editable_modules.find(name);
      !module && editable != python.editable_modules.end()) {
    module = find_among({{parent_of(editable->second), Origin::pth_file}},
                        std::string(base_name(editable->second)));
  }
  return module;
}

std::optional<Module> ModuleFinder::find_inside(const Module& parent, const std::string& name) {
  std::vector<SearchEntry> entries;
  entries.reserve(parent.directories.size());
  for (const std::string& directory : parent.directories) {
    entries.push_back({directory, parent.root.origin});
  }
  std::optional<Module> module = find_among(entries, name);
  if (module) {
    module->root = parent.root;
  }
  return module;
}

const Module* ModuleFinder::find(const std::string& dotted_name) {
  if (const auto known = found_.find(dotted_name); known != found_.end()) {
    return known->second ? &*known->second : nullptr;
  }
  const Module* parent = nullptr;
  std::string name;
  for (const std::string& part : split(dotted_name, ".")) {
    name += (parent != nullptr ? "." : "") + part;
    auto known = found_.find(name);
    if (known == found_.end()) {
      std::optional<Module> module =
          parent != nullptr ? find_inside(*parent, part) : find_top_level(part);
      // An edit of sys.path may yet bring a missing top-level module, but not a submodule.
      if (part.empty() || (!module && parent == nullptr)) {
        return nullptr;
      }
      known = found_.emplace(name, std::move(module)).first;
    }
    if (!known->second) {
      return nullptr;
    }
    parent = &*known->second;
  }
  return parent;
}

}  // namespace gpuwhy::replay
