#include "apply/journal.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Kind = TreeEntry::Kind;
using State = JournalRecord::State;

const std::string kHome = ".gpuwhy";
// conda's base environment holds the others, and their cache.
const std::vector<std::string> kLeftOut{kHome, "envs", "pkgs"};

template <typename Action>
auto catching_errors(Action action) -> decltype(action()) {
  try {
    return action();
  } catch (const fs::filesystem_error& error) {
    return failure(error.path1().string() + ": " + error.code().message());
  }
}

bool is_bytecode(const std::string& path) { return contains(path, "__pycache__"); }

// The few files that installers and their scripts modify in place, such as the empty __init__.py of
// all NVIDIA's wheels and conda's .messages.txt.
bool needs_a_copy(const std::string& path, const TreeEntry& entry) {
  return entry.size == 0 || path.ends_with(".pth") || path == "conda-meta/history" ||
         !contains(path, "/") || path.starts_with("etc/");
}

std::string kept_file(const std::string& directory, const TreeEntry& entry) {
  return directory + "/kept/" + std::to_string(entry.mark);
}

void keep(const std::string& path, const std::string& kept, bool as_copy) {
  if (as_copy || link(path.c_str(), kept.c_str()) != 0) {
    fs::copy_file(path, kept);
    fs::last_write_time(kept, fs::last_write_time(path));
  }
}

// The record goes first, since a directory without one is ignored.
void discard(const std::string& directory) {
  fs::remove(directory + "/record");
  fs::remove_all(directory);
}

// Python has compiled the new sources since, and those files would keep their directories from
// being removed.
void remove_bytecode_of(const std::string& source) {
  const std::string cache = parent_of(source) + "/__pycache__";
  for (const std::string& name :
       system::list_directory(cache, std::string(before(base_name(source), ".py")) + ".")) {
    fs::remove(join_path(cache, name));
  }
  rmdir(cache.c_str());
}

void restore_entry(const std::string& path, const TreeEntry& entry, const std::string& kept) {
  if (entry.kind == Kind::link) {
    fs::remove(path);
    fs::create_symlink(entry.target, path);
    return;
  }
  if (entry.kind == Kind::directory) {
    fs::create_directory(path);
  } else if (entry_at(kept)) {
    fs::create_directories(parent_of(path));
    fs::rename(kept, path);
  }
  chmod(path.c_str(), entry.mode);
}

// The first file that is no longer as the change left it, or "".
std::string changed_since(const std::string& prefix, const JournalRecord& record) {
  for (const auto& [relative, left] : record.after) {
    std::string path = join_path(prefix, relative);
    const auto now = entry_at(path);
    if (is_bytecode(relative) || (!now && !record.before.contains(relative))) {
      continue;
    }
    const bool is_intact =
        now && now->kind == left.kind && now->target == left.target &&
        (left.kind != Kind::file || (now->size == left.size && (now->modified == left.modified ||
                                                                checksum_of(path) == left.mark)));
    if (!is_intact) {
      return path;
    }
  }
  for (const auto& [relative, old] : record.before) {
    const auto now = record.after.contains(relative) || is_bytecode(relative)
                         ? std::nullopt
                         : entry_at(join_path(prefix, relative));
    if (now && (now->kind != Kind::directory || old.kind != Kind::directory)) {
      return join_path(prefix, relative);
    }
  }
  return "";
}

// The metadata of a package that was installed after the change's last heartbeat, or "".
std::string installed_since(const JournalRecord& record, int64_t last_heartbeat) {
  constexpr int64_t kSlack = 5'000'000'000;
  for (const auto& [relative, entry] : record.after) {
    if ((relative.ends_with(".dist-info") || parent_of(relative) == "conda-meta") &&
        entry.modified > last_heartbeat + kSlack) {
      return relative;
    }
  }
  return "";
}

}  // namespace

bool Journal::exists_in(const std::string& prefix) {
  return system::is_directory(join_path(prefix, kHome));
}

Result<Journal> Journal::lock(const std::string& prefix, const std::function<void()>& on_waiting) {
  const std::string home = join_path(prefix, kHome);
  // The holder unlinks the lock file when it is done, so a lock on the old inode must be retried.
  while (true) {
    const bool has_home = mkdir(home.c_str(), ACCESSPERMS) == 0 || errno == EEXIST;
    system::Descriptor file(has_home ? open((home + "/lock").c_str(), O_RDWR | O_CREAT, DEFFILEMODE)
                                     : -1);
    if (!file.valid() && (!has_home || errno != ENOENT)) {
      const std::string cause = std::strerror(errno);
      rmdir(home.c_str());
      return failure("cannot write in " + prefix + ": " + cause);
    }
    if (file.valid() && flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      on_waiting();
      if (flock(file.get(), LOCK_EX) != 0) {
        return failure("cannot lock " + home + "/lock: " + std::strerror(errno));
      }
    }
    struct stat held {};
    if (const auto named = entry_at(home + "/lock");
        named && fstat(file.get(), &held) == 0 && held.st_ino == named->inode) {
      return Journal(prefix, std::move(file));
    }
  }
}

Journal::~Journal() {
  if (const std::string home = join_path(prefix_, kHome); lock_.valid() && last_number() == 0) {
    unlink((home + "/lock").c_str());
    rmdir(home.c_str());
  }
}

std::string Journal::directory_of(int64_t number) const {
  return join_path(prefix_, kHome + "/" + std::to_string(number));
}

int64_t Journal::last_number() const {
  int64_t last = 0;
  for (const std::string& name : system::list_directory(join_path(prefix_, kHome))) {
    last = std::max(last, parse_integer(before(name, "/")).value_or(0));
  }
  return last;
}

Result<JournalRecord> Journal::read(const std::string& directory) const {
  return system::read_file(directory + "/record")
      .and_then(parse_record)
      .map_error([&](const std::string& cause) {
        return "cannot read the journal " + directory + "/record: " + cause + ". Nothing in " +
               prefix_ + " was changed";
      });
}

void Journal::keep_differences(JournalRecord& record) const {
  record.after = scan_tree(prefix_, record.parts, kLeftOut);
  std::erase_if(record.before, [&](const auto& old) {
    const auto now = record.after.find(old.first);
    const bool is_unchanged = now != record.after.end() && now->second.is_same(old.second);
    if (is_unchanged) {
      record.after.erase(now);
    }
    return is_unchanged;
  });
}

void Journal::restore(const JournalRecord& record, const std::string& directory) const {
  // New files are removed first, to free space on a full disk.
  for (auto each = record.after.rbegin(); each != record.after.rend(); ++each) {
    const std::string path = join_path(prefix_, each->first);
    const auto old = record.before.find(each->first);
    const auto now = entry_at(path);
    if (old == record.before.end() && path.ends_with(".py")) {
      remove_bytecode_of(path);
    }
    if (now && (old == record.before.end() || old->second.kind != now->kind)) {
      // A directory into which something else has put files stays.
      now->kind == Kind::directory ? static_cast<void>(rmdir(path.c_str()))
                                   : static_cast<void>(fs::remove(path));
    }
  }
  for (const auto& [relative, entry] : record.before) {
    restore_entry(join_path(prefix_, relative), entry, kept_file(directory, entry));
  }
  discard(directory);
}

Result<std::string> Journal::recover() {
  return catching_errors([&]() -> Result<std::string> {
    const std::string directory = directory_of(last_number());
    const auto written = entry_at(directory + "/record");
    if (!written) {
      discard(directory);
      return "";
    }
    auto record = read(directory);
    if (!record || record->state == State::applied) {
      return record.map([](const JournalRecord&) { return std::string(); });
    }
    if (record->state == State::applying) {
      keep_differences(*record);
      if (const std::string later = installed_since(*record, written->modified); !later.empty()) {
        return failure("an earlier `gpuwhy fix --apply` was cut short, but " + later +
                       " has been installed since, and rolling back would remove it. To keep the "
                       "environment as it is now, delete " +
                       directory);
      }
    }
    restore(*record, directory);
    return record->summary;
  });
}

Result<void> Journal::begin(const std::string& summary, const std::vector<std::string>& parts) {
  return catching_errors([&] {
    const std::string directory = directory_of(last_number() + 1);
    fs::create_directories(directory + "/kept");
    JournalRecord record{State::applying, summary, parts, scan_tree(prefix_, parts, kLeftOut)};
    uint64_t number = 0;
    for (auto& [relative, entry] : record.before) {
      if (entry.kind == Kind::file) {
        entry.mark = ++number;
        keep(join_path(prefix_, relative), kept_file(directory, entry),
             needs_a_copy(relative, entry));
      }
    }
    return system::write_atomically(directory + "/record", text_of(record));
  });
}

void Journal::heartbeat() const {
  utimensat(AT_FDCWD, (directory_of(last_number()) + "/record").c_str(), nullptr, 0);
}

Result<std::vector<std::string>> Journal::commit() {
  return catching_errors([&]() -> Result<std::vector<std::string>> {
    const std::string directory = directory_of(last_number());
    auto record = read(directory);
    if (!record) {
      return failure(record.error());
    }
    const Tree all = record->before;
    keep_differences(*record);
    std::vector<std::string> lost;
    for (auto& [relative, entry] : record->after) {
      const auto old = record->before.find(relative);
      const auto kept =
          old != record->before.end() ? entry_at(kept_file(directory, old->second)) : std::nullopt;
      if (kept && kept->modified != old->second.modified) {
        lost.push_back(relative);
      }
      entry.mark = entry.kind == Kind::file ? checksum_of(join_path(prefix_, relative)) : 0;
    }
    record->state = State::applied;
    if (auto written = system::write_atomically(directory + "/record", text_of(*record));
        !written) {
      return failure(written.error());
    }
    for (const auto& [relative, entry] : all) {
      if (entry.kind == Kind::file && !record->before.contains(relative)) {
        unlink(kept_file(directory, entry).c_str());
      }
    }
    return lost;
  });
}

Result<std::string> Journal::undo() {
  return catching_errors([&]() -> Result<std::string> {
    const std::string directory = directory_of(last_number());
    auto record = last_number() > 0 ? read(directory) : JournalRecord();
    if (!record || last_number() == 0) {
      return record.map([](const JournalRecord&) { return std::string(); });
    }
    if (const std::string changed = changed_since(prefix_, *record); !changed.empty()) {
      return failure("something else has changed " + changed +
                     " since the repair, so nothing was undone");
    }
    record->state = State::undoing;
    return system::write_atomically(directory + "/record", text_of(*record)).map([&] {
      restore(*record, directory);
      return record->summary;
    });
  });
}

}  // namespace gpuwhy::apply
