#include "replay/loader.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using Kind = LoadFailure::Kind;

const ElfSummary& elf_of(const Object& object) { return *object.library->elf; }

bool is_driver_library(const std::string& name) {
  const tables::Family* family = tables::family_of(name);
  return family != nullptr && family->belongs_to_driver();
}

}  // namespace

std::optional<ObjectId> Loader::find_loaded(std::string_view name) const {
  const auto found = by_name_.find(std::string(name));
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<ObjectId> Loader::find_by_file_name(std::string_view start) const {
  for (ObjectId id = 0; id < objects_.size(); ++id) {
    if (base_name(objects_[id].path).starts_with(start)) {
      return id;
    }
  }
  return std::nullopt;
}

const Route& Loader::route_of(ObjectId caller) {
  Object& object = objects_[caller];
  if (object.route) {
    return object.route;
  }
  std::vector<Place> route;
  const auto add_list = [&](FoundBy stage, const Object& from,
                            const std::optional<std::string>& list) {
    search_.add_places(route, stage, list.value_or(""), parent_of(from.path),
                       from.library->real_path);
  };
  for (std::optional<ObjectId> id = caller; id && !elf_of(object).runpath;) {
    add_list(FoundBy::rpath, objects_[*id], elf_of(objects_[*id]).rpath);
    id = *id == kProgram ? std::nullopt : std::optional(objects_[*id].needed_by.value_or(kProgram));
  }
  const World& world = explorer_.world();
  search_.add_places(route, FoundBy::library_path, value_of(world.variables, "LD_LIBRARY_PATH"),
                     parent_of(objects_[kProgram].path), "");
  add_list(FoundBy::runpath, object, elf_of(object).runpath);
  route.push_back({FoundBy::cache});
  if (!elf_of(object).skips_default_directories) {
    search_.add_places(route, FoundBy::default_directory,
                       join(world.loader.default_directories, ":"), "", "");
  }
  object.route = std::make_shared<const std::vector<Place>>(std::move(route));
  return object.route;
}

// The object itself, or the one that has brought it in.
std::shared_ptr<const Intruder> Loader::intruder_in(const Object& object) const {
  const FoundBy stage = object.lookup.place.stage;
  const bool is_let_in = (stage == FoundBy::preload || stage == FoundBy::library_path) &&
                         !explorer_.world().in_environment(object.library->real_path) &&
                         !is_driver_library(object.lookup.name) &&
                         !object.lookup.name.starts_with("libpython");
  return is_let_in && !object.lookup.intruder
             ? std::make_shared<Intruder>(
                   Intruder{object.library->real_path, object.lookup.name, object.lookup.place})
             : object.lookup.intruder;
}

// An unversioned symbol does not say which file should have it. But a C library starts its names
// with its own, as libnccl does with ncclCommResume.
std::optional<ObjectId> Loader::likely_provider(const Object& object,
                                                std::string_view symbol) const {
  constexpr size_t kShortestName = 3;
  const std::string name =
      lowered(symbol.substr(std::min(symbol.find_first_not_of('_'), symbol.size())));
  std::optional<ObjectId> best;
  size_t longest = kShortestName - 1;
  for (const ObjectId id : object.dependencies) {
    const std::string stem = lowered(after(tables::library_stem(objects_[id].lookup.name), "lib"));
    for (const std::string_view start : {std::string_view(stem), before(stem, "_")}) {
      if (start.size() > longest && name.starts_with(start)) {
        best = id;
        longest = start.size();
      }
    }
  }
  return best;
}

// The last setting of the tunable counts, if it is in range.
int64_t Loader::stack_mode() const {
  const World& world = explorer_.world();
  int64_t mode = 1;
  for (const std::string& tunable : words(value_of(world.variables, "GLIBC_TUNABLES"), ":")) {
    const int64_t given = parse_integer(after(tunable, "glibc.rtld.execstack=")).value_or(-1);
    mode = given >= 0 && given <= world.loader.execstack_modes ? given : mode;
  }
  return mode;
}

Opened Loader::map(const std::string& name, ObjectId caller, bool inherits) {
  const bool is_path = contains(name, "/");
  const std::string wanted =
      is_path ? search_.expand(name, parent_of(objects_[caller].path)) : name;
  if (const auto loaded = find_loaded(wanted)) {
    return *loaded;
  }
  SearchResult found = is_path ? search_.open(wanted)
                               : search_.find(name, route_of(caller),
                                              elf_of(objects_[caller]).skips_default_directories);
  found.lookup.requested_by = objects_[caller].library->real_path;
  // A file that the system has would be found for anybody, though a preload asks for it first.
  if (const auto intruder = intruder_in(objects_[caller]);
      intruder && (found.library == nullptr || intruder->place.stage == FoundBy::preload ||
                   !found.lookup.place.supplied_by.empty())) {
    found.lookup.intruder = intruder;
  }
  if (found.library == nullptr) {
    doomed_ = found.fatal;
    return tl::unexpected(LoadFailure{found.path.empty() ? Kind::not_found : Kind::unusable,
                                      found.lookup, normal_path(found.path), found.damage});
  }
  if (const auto same = by_identity_.find(found.library->identity); same != by_identity_.end()) {
    by_name_.emplace(wanted, same->second);
    return same->second;
  }
  const ElfSummary& elf = *found.library->elf;
  if (elf.executable || (elf.refuses_dlopen && !global_scope_.empty())) {
    return tl::unexpected(LoadFailure{
        Kind::unusable, found.lookup, found.library->real_path,
        elf.executable ? "it is a program, not a library" : "it is marked as not for dlopen"});
  }
  // While the program starts, the loader still makes the stack executable.
  if (elf.wants_executable_stack && !has_executable_stack_) {
    if (explorer_.world().loader.execstack_modes > 0 &&
        (!global_scope_.empty() || stack_mode() == 0)) {
      return tl::unexpected(
          LoadFailure{Kind::executable_stack, found.lookup, found.library->real_path});
    }
    has_executable_stack_ = true;
  }
  const ObjectId id = objects_.size();
  by_identity_.emplace(found.library->identity, id);
  for (const std::string& each : {wanted, found.path, elf.soname}) {
    by_name_.emplace(each, id);
  }
  objects_.push_back({found.library, found.path, std::move(found.lookup),
                      inherits ? std::optional(caller) : std::nullopt});
  return id;
}

void Loader::unload_from(ObjectId first) {
  objects_.resize(first);
  for (auto* index : {&by_name_, &by_identity_}) {
    std::erase_if(*index, [&](const auto& entry) { return entry.second >= first; });
  }
}

std::optional<LoadFailure> Loader::map_dependencies(ObjectId id) {
  Object& object = objects_[id];
  for (const std::string& name : elf_of(object).needed) {
    const Opened dependency = map(name, id, true);
    if (dependency) {
      object.dependencies.push_back(*dependency);
    } else if (dependency.error().kind == Kind::not_found && explorer_.world().machine.assumed &&
               is_driver_library(name)) {
      object.needs_assumed_driver = true;
    } else {
      return dependency.error();
    }
  }
  return std::nullopt;
}

LoadFailure Loader::blame(Kind kind, const Object& requester, std::optional<ObjectId> provider,
                          std::string detail) const {
  LoadFailure failure{kind, {}, "", std::move(detail)};
  if (provider) {
    failure.lookup = objects_[*provider].lookup;
    failure.path = objects_[*provider].library->real_path;
  }
  failure.lookup.requested_by = requester.library->real_path;
  const FoundBy stage = failure.lookup.place.stage;
  if (!failure.lookup.intruder && stage != FoundBy::preload && stage != FoundBy::library_path) {
    failure.lookup.intruder = intruder_in(requester);
  }
  return failure;
}

std::optional<LoadFailure> Loader::check_versions(const Object& object) const {
  for (const VersionNeed& need : elf_of(object).version_needs) {
    const auto provider = find_loaded(need.file);
    // A file that defines no versions at all only draws a warning.
    if (!provider || elf_of(objects_[*provider]).version_definitions.empty()) {
      continue;
    }
    for (const std::string& version : need.versions) {
      if (!has(elf_of(objects_[*provider]).version_definitions, version)) {
        return blame(Kind::version_missing, object, provider, version);
      }
    }
  }
  return std::nullopt;
}

std::optional<LoadFailure> Loader::bind(const Object& object, const std::vector<ObjectId>& group,
                                        bool lazy) {
  // The likeliest providers come first, which changes nothing but the time that it takes.
  std::vector<const Library*> scope;
  std::vector<bool> is_in_scope(objects_.size());
  for (const auto* ids : {&object.dependencies, &group, &std::as_const(global_scope_)}) {
    for (const ObjectId id : *ids) {
      if (!is_in_scope[id]) {
        is_in_scope[id] = true;
        scope.push_back(objects_[id].library);
      }
    }
  }
  lazy = lazy && !elf_of(object).binds_now &&
         value_of(explorer_.world().variables, "LD_BIND_NOW").empty();
  const bool driver_assumed =
      std::ranges::any_of(group, [&](ObjectId id) { return objects_[id].needs_assumed_driver; });
  for (const UnresolvedSymbol& symbol : explorer_.unresolved(*object.library, scope)) {
    const bool from_driver = symbol.name.starts_with("cu") || symbol.name.starts_with("nvml");
    if ((lazy && symbol.only_called) || (driver_assumed && from_driver)) {
      continue;
    }
    const VersionNeed* need =
        find_where(elf_of(object).version_needs,
                   [&](const VersionNeed& each) { return has(each.versions, symbol.version); });
    LoadFailure failure =
        blame(Kind::symbol_missing, object,
              need != nullptr ? find_loaded(need->file) : likely_provider(object, symbol.name),
              symbol.name);
    failure.is_traced_by_name = need == nullptr;
    return failure;
  }
  return std::nullopt;
}

// Gives the roots and all that they need.
tl::expected<std::vector<ObjectId>, LoadFailure> Loader::link(std::vector<ObjectId> roots,
                                                              ObjectId first_new, bool lazy) {
  std::vector<ObjectId> group = std::move(roots);
  for (size_t next = 0; next < group.size(); ++next) {
    const ObjectId id = group[next];
    if (auto failure = id >= first_new ? map_dependencies(id) : std::nullopt) {
      return tl::unexpected(*failure);
    }
    for (const ObjectId dependency : objects_[id].dependencies) {
      add_once(group, dependency);
    }
  }
  for (ObjectId id = first_new; id < objects_.size(); ++id) {
    if (auto failure = check_versions(objects_[id])) {
      return tl::unexpected(*failure);
    }
  }
  for (ObjectId id = objects_.size(); id-- > first_new;) {
    if (auto failure = bind(objects_[id], group, lazy)) {
      return tl::unexpected(*failure);
    }
  }
  return group;
}

std::optional<LoadFailure> Loader::start(const std::string& program) {
  const World& world = explorer_.world();
  SearchResult found = search_.open(program);
  if (found.library == nullptr) {
    return LoadFailure{Kind::unusable, found.lookup, program, found.damage};
  }
  found.lookup.place.stage = FoundBy::program;
  has_executable_stack_ = found.library->elf->wants_executable_stack || stack_mode() == 2;
  // The program is the one file that the loader knows by neither name nor inode.
  objects_.push_back({found.library, found.library->real_path, found.lookup, std::nullopt});
  // The loader itself is there from the start, but in a scope only where something needs it.
  static_cast<void>(map(found.library->elf->interpreter, kProgram, true));

  std::vector<ObjectId> roots{kProgram};
  for (const std::string& name :
       words(value_of(world.variables, "LD_PRELOAD") + ":" + join(world.loader.preloads, ":"),
             " :")) {
    const ObjectId next = objects_.size();
    // A preload that fails is skipped with a message.
    const Opened preloaded = map(name, kProgram, true);
    if (preloaded && *preloaded == next) {
      objects_[next].lookup.place.stage = FoundBy::preload;
      roots.push_back(next);
    } else if (!preloaded && doomed_) {
      return preloaded.error();
    }
  }
  auto group = link(roots, kProgram, true);
  if (!group) {
    return group.error();
  }
  global_scope_ = std::move(*group);
  return std::nullopt;
}

Opened Loader::open(const std::string& name, ObjectId caller, OpenMode mode) {
  const ObjectId first_new = objects_.size();
  Opened root = map(name, caller, false);
  if (!root) {
    return root;
  }
  const auto group = link({*root}, first_new, mode.lazy);
  if (!group) {
    unload_from(first_new);
    return tl::unexpected(group.error());
  }
  for (const ObjectId id : mode.global ? *group : std::vector<ObjectId>()) {
    add_once(global_scope_, id);
  }
  return root;
}

}  // namespace gpuwhy::replay
