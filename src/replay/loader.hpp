// A replay of glibc's dynamic loader for one process.
//
// A name is first compared with what is loaded: with each file's SONAME, and with every name that
// it was asked for by. The first match serves the whole process, even if it was loaded privately.
// That is why one package's copy of a library can end up in another package's hands.
//
// A load then goes in three passes. It maps the file and all that it needs, breadth first; checks
// that each dependency defines the symbol versions asked of it; and binds the undefined symbols,
// in the global scope and the new file's own. If any pass fails, all that is new is unloaded.
#pragma once

#include <deque>

#include "replay/library_search.hpp"

namespace gpuwhy::replay {

using ObjectId = size_t;

struct Object {
  const Library* library = nullptr;
  std::string path;  // As opened, which is what $ORIGIN refers to.
  Lookup lookup;
  std::optional<ObjectId> needed_by;
  std::vector<ObjectId> dependencies{};
  bool needs_assumed_driver = false;
  Route route{};  // For the names that it asks for.
};

struct OpenMode {
  bool global = false;
  bool lazy = false;
};

using Opened = tl::expected<ObjectId, LoadFailure>;

class Loader {
 public:
  static constexpr ObjectId kProgram = 0;

  explicit Loader(Explorer& explorer) : explorer_(explorer), search_(explorer) {}

  // Loads the program, what the variables preload, and what those need. Gives the failure that
  // keeps the process from starting, if there is one.
  std::optional<LoadFailure> start(const std::string& program);
  // dlopen, as called from `caller`.
  Opened open(const std::string& name, ObjectId caller, OpenMode mode = {});

  // In the order of mapping.
  [[nodiscard]] const std::deque<Object>& objects() const { return objects_; }
  [[nodiscard]] std::optional<ObjectId> find_loaded(std::string_view name) const;

  [[nodiscard]] std::optional<ObjectId> find_by_file_name(std::string_view start) const;

 private:
  Opened map(const std::string& name, ObjectId caller, bool inherits);
  [[nodiscard]] int64_t stack_mode() const;
  void unload_from(ObjectId first);
  const Route& route_of(ObjectId caller);
  [[nodiscard]] std::shared_ptr<const Intruder> intruder_in(const Object& object) const;
  [[nodiscard]] std::optional<ObjectId> likely_provider(const Object& object,
                                                        std::string_view symbol) const;
  tl::expected<std::vector<ObjectId>, LoadFailure> link(std::vector<ObjectId> roots,
                                                        ObjectId first_new, bool lazy);
  std::optional<LoadFailure> map_dependencies(ObjectId id);
  [[nodiscard]] std::optional<LoadFailure> check_versions(const Object& object) const;
  std::optional<LoadFailure> bind(const Object& object, const std::vector<ObjectId>& group,
                                  bool lazy);
  [[nodiscard]] LoadFailure blame(LoadFailure::Kind kind, const Object& requester,
                                  std::optional<ObjectId> provider, std::string detail) const;

  Explorer& explorer_;
  LibrarySearch search_;
  std::deque<Object> objects_;
  std::unordered_map<std::string, ObjectId> by_name_;  // The first to have a name keeps it.
  std::unordered_map<std::string, ObjectId> by_identity_;
  std::vector<ObjectId> global_scope_;
  bool doomed_ = false;
  bool has_executable_stack_ = false;
};

}  // namespace gpuwhy::replay
