#include "apply/journal.hpp"

#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "apply/layout.hpp"
#include "apply/linked_directories.hpp"
#include "apply/rollback.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Kind = TreeEntry::Kind;
using State = JournalRecord::State;

template <typename Action>
auto catching_errors(Action action) -> decltype(action()) {
  try {
    return action();
  } catch (const fs::filesystem_error& error) {
    return failure(error.path1().string() + ": " + error.code().message());
  }
}

int64_t last_number(const std::string& prefix) {
  int64_t last = 0;
  for (const std::string& name : system::list_directory(join_path(prefix, kJournalHome))) {
    last = std::max(last, parse_integer(before(name, "/")).value_or(0));
  }
  return last;
}

std::string directory_of(const std::string& prefix, int64_t number) {
  return join_path(prefix, kJournalHome) + "/" + std::to_string(number);
}

std::string last_directory(const std::string& prefix) {
  return directory_of(prefix, last_number(prefix));
}

Result<JournalRecord> read_record(const std::string& directory) {
  return system::read_file(directory + "/record")
      .and_then(parse_record)
      .map_error([&](const std::string& cause) {
        return "cannot read the journal " + directory + "/record: " + cause;
      });
}

Result<void> write_record(const std::string& directory, const JournalRecord& record) {
  return system::write_atomically(directory + "/record", text_of(record));
}

// The few files that installers and their scripts modify in place, such as the empty __init__.py of
// all NVIDIA's wheels.
bool needs_a_copy(const std::string& path, const TreeEntry& entry) {
  constexpr uint64_t kLargestSetting = 1 << 20;  // PyTorch's checkpoints end in .pth too.
  return entry.size == 0 || path == "conda-meta/history" || path == ".messages.txt" ||
         (entry.size <= kLargestSetting && (path.ends_with(".pth") || path.starts_with("etc/")));
}

// Returns the file as it was kept, since the user may have saved or deleted it after the scan.
// Where it cannot be linked, only one that an installer may touch is worth a copy.
std::optional<TreeEntry> keep(const std::string& path, const std::string& kept, TreeEntry scanned,
                              bool as_copy, bool matters) {
  if (!as_copy && link(path.c_str(), kept.c_str()) == 0) {
    return entry_at(kept);
  }
  if (!(as_copy || matters) || !system::is_readable(path)) {
    return std::nullopt;
  }
  try {
    copy_entry(path, kept);
  } catch (const fs::filesystem_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) {
      throw;
    }
    return std::nullopt;
  }
  scanned.size = system::file_size(kept);
  return scanned;
}

// Hard links work only within a file system, so each linked directory keeps its own files. The
// link to a store comes first, so that `discard` finds every store.
void make_stores(const std::string& directory, const Links& links) {
  const auto make_private = [](const std::string& path) {
    fs::create_directory(path);
    fs::permissions(path, fs::perms::owner_all);
  };
  fs::create_directory(directory);
  make_private(store_of(directory, ""));
  for (const auto& [link, target] : links) {
    const std::string store =
        join_path(target, kLinkedStore) +
        std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
    fs::create_symlink(store, store_of(directory, link));
    make_private(store);
  }
}

void remove_linked_store(const std::string& link) {
  if (const auto store = system::link_target(link);
      store && base_name(*store).starts_with(kLinkedStore)) {
    fs::remove_all(*store);
  }
}

// The record goes first, since a directory without one is ignored.
void discard(const std::string& directory) {
  fs::remove(directory + "/record");
  for (const std::string& name : system::names_in(directory).value_or(std::vector<std::string>())) {
    remove_linked_store(join_path(directory, name));
  }
  fs::remove_all(directory);
}

// A rollback must write its plan, even after the installer has filled the disk.
void reserve_space(const std::string& path, size_t files) {
  constexpr size_t kBytesPerFile = 512;
  const system::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE));
  const int error = file.valid() ? posix_fallocate(file.get(), 0,
                                                   static_cast<off_t>((files + 64) * kBytesPerFile))
                                 : errno;
  if (error != 0) {
    throw fs::filesystem_error("", path, std::error_code(error, std::generic_category()));
  }
}

// Nothing in the environment is touched until the whole plan has been verified and saved.
Result<Undone> take_back(const std::string& prefix, const std::string& directory,
                         JournalRecord record) {
  const int64_t last_heartbeat = entry_at(directory + "/record").value_or(TreeEntry()).modified;
  Undone undone{record.summary};
  auto verified = verify_links(prefix, record.links);
  if (verified && record.state != State::applied) {
    verified = verify_nothing_installed(prefix, directory, record, last_heartbeat);
  }
  if (verified && (record.state == State::applying || record.format == 1)) {
    undone.leftovers = narrow_to_installer(prefix, directory, record, last_heartbeat);
  }
  verified = verified.and_then([&] { return verify_kept_files(directory, record); });
  if (verified && record.state == State::applied) {
    verified = verify_unchanged(prefix, record);
  }
  if (!verified) {
    return failure(verified.error());
  }
  if (record.aside.empty()) {
    record.state = State::undoing;
    record.aside = unused_aside_directory(prefix);
    fs::remove(directory + "/reserve");
    if (auto written = write_record(directory, record); !written) {
      return failure(written.error());
    }
  }
  roll_back(prefix, directory, record);
  discard(directory);
  if (const std::string aside = join_path(prefix, record.aside); entry_at(aside)) {
    undone.set_aside = aside;
  }
  return undone;
}

}  // namespace

bool Journal::exists_in(const std::string& prefix) {
  return system::is_directory(join_path(prefix, kJournalHome));
}

Result<Journal> Journal::lock(const std::string& prefix, const std::function<void()>& on_waiting) {
  const std::string home = join_path(prefix, kJournalHome);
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
  if (const std::string home = join_path(prefix_, kJournalHome);
      lock_.valid() && last_number(prefix_) == 0) {
    unlink((home + "/lock").c_str());
    rmdir(home.c_str());
  }
  // Children share the lock, so that an installer keeps it if we are killed. One may still be
  // dying.
  flock(lock_.get(), LOCK_UN);
}

Result<std::optional<Unfinished>> Journal::unfinished_in(const std::string& prefix) {
  const std::string directory = last_directory(prefix);
  if (!entry_at(directory + "/record")) {
    return std::nullopt;
  }
  const system::Descriptor file(
      open((parent_of(directory) + "/lock").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const bool is_held =
      file.valid() && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return read_record(directory).map([&](const JournalRecord& record) {
    return record.state == State::applied ? std::nullopt
                                          : std::optional(Unfinished{record.summary, is_held});
  });
}

Result<Undone> Journal::recover() {
  return catching_errors([&]() -> Result<Undone> {
    const std::string directory = last_directory(prefix_);
    if (!fs::exists(directory + "/record")) {
      discard(directory);
      return Undone();
    }
    return read_record(directory).and_then([&](JournalRecord record) {
      return record.state == State::applied ? Undone()
                                            : take_back(prefix_, directory, std::move(record));
    });
  });
}

Result<void> Journal::begin(const std::string& summary, const std::vector<std::string>& parts) {
  return catching_errors([&] {
    JournalRecord record{State::applying, summary, parts};
    return scan_through_links(prefix_, record).and_then([&] {
      const std::string directory = directory_of(prefix_, last_number(prefix_) + 1);
      const Layout layout(prefix_, record.links);
      make_stores(directory, record.links);
      uint64_t number = 0;
      for (auto& [relative, entry] : record.before) {
        if (entry.kind == Kind::file) {
          entry.mark = ++number;
          const auto kept =
              keep(join_path(prefix_, relative), kept_file(directory, record, relative), entry,
                   needs_a_copy(relative, entry), layout.is_for_packages(relative));
          entry = kept.value_or(entry);
          entry.mark = kept ? number : 0;
        }
      }
      reserve_space(directory + "/reserve", record.before.size());
      return write_record(directory, record);
    });
  });
}

void Journal::heartbeat() const {
  utimensat(AT_FDCWD, (last_directory(prefix_) + "/record").c_str(), nullptr, 0);
}

Result<std::vector<std::string>> Journal::commit() {
  return catching_errors([&]() -> Result<std::vector<std::string>> {
    const std::string directory = last_directory(prefix_);
    const auto all = read_record(directory);
    if (auto usable = all.and_then([&](const auto& it) { return verify_links(prefix_, it.links); });
        !usable) {
      return failure(usable.error());
    }
    JournalRecord record = *all;
    const Leftovers leftovers = narrow_to_installer(prefix_, directory, record, std::nullopt);
    for (auto& [relative, entry] : record.after) {
      const bool needs_checksum = entry.kind == Kind::file && !entry.in_doubt;
      entry.mark = needs_checksum ? checksum_of(join_path(prefix_, relative)) : 0;
    }
    record.state = State::applied;
    if (auto written = write_record(directory, record); !written) {
      return failure(written.error());
    }
    unlink((directory + "/reserve").c_str());
    for (const auto& [relative, entry] : all->before) {
      if (entry.kind == Kind::file && !record.before.contains(relative)) {
        unlink(kept_file(directory, *all, relative).c_str());
      }
    }
    for (const auto& [link, target] : record.links) {
      rmdir(system::real_path(store_of(directory, link)).c_str());
    }
    return leftovers.lost;
  });
}

Result<Undone> Journal::undo() {
  // A change that was cut short is the last one, and the one before it is not meant.
  return recover().and_then([&](const Undone& recovered) -> Result<Undone> {
    if (!recovered.summary.empty() || last_number(prefix_) == 0) {
      return recovered;
    }
    return catching_errors([&] {
      const std::string directory = last_directory(prefix_);
      return read_record(directory).and_then(
          [&](JournalRecord record) { return take_back(prefix_, directory, std::move(record)); });
    });
  });
}

}  // namespace gpuwhy::apply
