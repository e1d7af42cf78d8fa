#include <link.h>

#include "formats/elf/elf.hpp"
#include "observe/running_process.hpp"
#include "system/files.hpp"
#include "system/mapped_file.hpp"
#include "system/trace_record.hpp"
#include "util/text.hpp"

namespace gpuwhy::observe {
namespace {

using State = SeenLibrary::State;
using system::Record;

// The loader has one flag for RPATH and RUNPATH.
FoundBy stage_of(int64_t flag) {
  switch (flag) {
    case LA_SER_LIBPATH: return FoundBy::library_path;
    case LA_SER_RUNPATH: return FoundBy::runpath;
    case LA_SER_CONFIG: return FoundBy::cache;
    default: return FoundBy::default_directory;
  }
}

// A build starts thousands of programs, which all load the same few files.
class FileCache {
 public:
  const std::string& real_path(const std::string& path) {
    const auto [entry, is_new] = real_paths_.try_emplace(path);
    return is_new ? entry->second = system::real_path(path) : entry->second;
  }

  bool has_runpath(const std::string& path) {
    const auto [entry, is_new] = runpaths_.try_emplace(path);
    if (const auto file = is_new ? system::MappedFile::open(path) : failure("")) {
      const auto elf = parse_elf(file->view());
      entry->second = elf && elf->summary.runpath;
    }
    return entry->second;
  }

 private:
  Table<std::string> real_paths_;
  Table<bool> runpaths_;
};

struct Search {
  Lookup lookup;
  std::vector<Place> route{};
  std::string last_path{};
};

class ProcessReader {
 public:
  explicit ProcessReader(FileCache& files) : files_(&files) {}

  ProcessReader forked(int id, size_t objects) const {
    ProcessReader copy = *this;
    copy.search_.reset();
    copy.process_.parent = std::exchange(copy.process_.id, id);
    if (objects < objects_.size()) {
      copy.process_.libraries.resize(objects_[objects].library);
      copy.objects_.resize(objects);
    }
    for (SeenLibrary& library : copy.process_.libraries) {
      library.inherited = true;
    }
    return copy;
  }

  void read(Record kind, int id, int64_t number, const std::string& text) {
    switch (kind) {
      case Record::program:
        process_.id = id;
        process_.parent = static_cast<int>(number);
        process_.program = normal_path(text);
        break;
      case Record::executable: process_.executable = text; break;
      case Record::directory: process_.working_directory = normal_path(text); break;
      case Record::argument: process_.arguments.push_back(text); break;
      case Record::variable: process_.variables.emplace(before(text, "="), after(text, "=")); break;
      case Record::sought: begin_search(static_cast<size_t>(number), text); break;
      case Record::tried: note_try(stage_of(number), text); break;
      case Record::opened: note_open(text); break;
      case Record::closed: note_close(static_cast<size_t>(number)); break;
      case Record::fork: break;
    }
  }

  SeenProcess finish() {
    end_search();
    return std::move(process_);
  }

 private:
  struct Object {
    std::string path;
    size_t library = 0;  // Its index, or for one that is not listed, that of the next.
    bool is_listed = false;
  };

  void begin_search(size_t requester, const std::string& name) {
    end_search();
    search_ =
        Search{{name, requester < objects_.size() ? objects_[requester].path : "", {}, {}, {}}};
    search_->last_path = contains(name, "/") ? join_path(process_.working_directory, name) : "";
  }

  void note_try(FoundBy stage, const std::string& path) {
    if (!search_) {
      return;
    }
    const std::string& requester = search_->lookup.requested_by;
    const bool is_rpath = stage == FoundBy::runpath && !files_->has_runpath(requester);
    // An RPATH is inherited, and the loader does not tell from which file.
    search_->route.push_back({is_rpath ? FoundBy::rpath : stage, parent_of(path),
                              is_rpath ? "a file that led to it" : requester});
    search_->last_path = path;
  }

  void note_open(const std::string& path) {
    const std::string real = path.empty() ? process_.executable : files_->real_path(path);
    // No search leads to the program, the loader and the vDSO.
    objects_.push_back({real, process_.libraries.size(), search_.has_value()});
    if (!search_) {
      return;
    }
    Lookup& lookup = search_->lookup;
    lookup.place = search_->route.empty() ? Place() : search_->route.back();
    if (has(words(value_of(process_.variables, "LD_PRELOAD"), ": "), lookup.name)) {
      lookup.place = {FoundBy::preload};
    }
    lookup.name = std::string(base_name(lookup.name));
    process_.libraries.push_back({State::loaded, std::move(lookup), path, real});
    search_.reset();
  }

  void note_close(size_t object) {
    if (object < objects_.size() && objects_[object].is_listed) {
      process_.libraries[objects_[object].library].state = State::unloaded;
    }
  }

  // A search also ends without a load where it comes to a file that is loaded already, or damaged.
  void end_search() {
    if (search_ && !system::is_file(search_->last_path)) {
      Lookup& lookup = search_->lookup;
      lookup.route = std::make_shared<const std::vector<Place>>(std::move(search_->route));
      process_.libraries.push_back({State::not_found, std::move(lookup)});
    }
    search_.reset();
  }

  FileCache* files_;
  SeenProcess process_;
  std::vector<Object> objects_;
  std::optional<Search> search_;
};

class TraceReader {
 public:
  bool feed(std::string_view bytes) {
    for (size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos;) {
      fields_.at(field_) += bytes.substr(0, end);
      bytes.remove_prefix(end + 1);
      if (++field_ == fields_.size()) {
        read_record();
        fields_ = {};
        field_ = 0;
      }
    }
    fields_.at(field_) += bytes;
    return true;
  }

  std::vector<SeenProcess> finish() {
    std::vector<SeenProcess> processes;
    std::ranges::transform(readers_, std::back_inserter(processes), &ProcessReader::finish);
    return processes;
  }

 private:
  void read_record() {
    const auto kind = static_cast<Record>(fields_[0][0]);
    const auto id = static_cast<int>(parse_integer(fields_[1]).value_or(0));
    const int64_t number = parse_integer(fields_[2]).value_or(0);
    if (kind == Record::program) {
      readers_.emplace_back(files_);
      current_[id] = readers_.size() - 1;
    } else if (kind == Record::fork && current_.contains(number)) {
      readers_.push_back(readers_[current_[number]].forked(
          id, static_cast<size_t>(parse_integer(fields_[3]).value_or(0))));
      current_[id] = readers_.size() - 1;
    }
    if (current_.contains(id)) {
      readers_[current_[id]].read(kind, id, number, fields_[3]);
    }
  }

  FileCache files_;
  std::array<std::string, 4> fields_;
  size_t field_ = 0;
  std::vector<ProcessReader> readers_;
  std::map<int64_t, size_t> current_;
};

}  // namespace

Result<std::vector<SeenProcess>> read_trace(const std::string& path) {
  TraceReader reader;
  return system::read_chunks(path, [&](std::string_view bytes) { return reader.feed(bytes); })
      .map([&] { return reader.finish(); });
}

}  // namespace gpuwhy::observe
