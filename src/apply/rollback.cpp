#include "apply/rollback.hpp"

#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "apply/layout.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Kind = TreeEntry::Kind;

// Files are restored in the order of their marks, and the size of this file is the mark that was
// reached. That tells a restored file from a lost one, and needs no space on a full disk.
std::string progress_file(const std::string& directory) { return directory + "/progress"; }

bool is_restored(const std::string& directory, const JournalRecord& record,
                 const std::string& relative) {
  const auto old = record.before.find(relative);
  return old != record.before.end() && old->second.kind == Kind::file &&
         !entry_at(kept_file(directory, record, relative)) &&
         old->second.mark <= system::file_size(progress_file(directory));
}

// Python has compiled the new sources since, and those files would keep their directories from
// being removed.
void remove_bytecode_of(const std::string& source) {
  const std::string cache = parent_of(source) + "/__pycache__";
  for (const std::string& name :
       system::list_directory(cache, std::string(before(base_name(source), ".py")) + ".")) {
    if (name.ends_with(".pyc")) {
      fs::remove(join_path(cache, name));
    }
  }
  rmdir(cache.c_str());
}

class Rollback {
 public:
  Rollback(const std::string& prefix, const std::string& directory, const JournalRecord& record)
      : prefix_(prefix), directory_(directory), record_(record), layout_(prefix, record.links) {}

  void run() {
    // New files are removed first, to free space on a full disk.
    std::for_each(record_.after.rbegin(), record_.after.rend(),
                  [&](const auto& each) { remove(each.first, each.second); });
    const system::Descriptor progress(
        open(progress_file(directory_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE));
    for (const auto& [relative, entry] : record_.before) {
      if (entry.is_directory()) {
        make_directory(relative);
        chmod(join_path(prefix_, relative).c_str(), entry.mode);
      } else if (!is_restored(directory_, record_, relative)) {
        restore(relative, entry);
      }
    }
  }

 private:
  // A second version of a path goes under a numbered directory.
  [[nodiscard]] std::string place_aside(const std::string& relative) const {
    const std::string root = join_path(prefix_, record_.aside);
    // The file may come from a private directory.
    mkdir(root.c_str(), S_IRWXU);
    for (int number = 1;; ++number) {
      std::string place = root + (number > 1 ? "/" + std::to_string(number) : "") + "/" + relative;
      bool is_free = !entry_at(place);
      for (std::string each = parent_of(place); each.size() > root.size(); each = parent_of(each)) {
        const auto entry = entry_at(each);
        is_free = is_free && (!entry || entry->is_directory());
      }
      if (is_free) {
        fs::create_directories(parent_of(place));
        return place;
      }
    }
  }

  void move_aside(const std::string& relative) const {
    move_entry(join_path(prefix_, relative), place_aside(relative));
  }

  void remove(const std::string& relative, const TreeEntry& planned) const {
    const std::string path = join_path(prefix_, relative);
    if (path.ends_with(".py") && !record_.before.contains(relative)) {
      remove_bytecode_of(path);
    }
    const auto now = entry_at(path);
    if (!now || !now->looks_like(planned) || is_restored(directory_, record_, relative)) {
      return;
    }
    if (now->is_directory()) {
      rmdir(path.c_str());  // It stays if something else has put files into it.
    } else if (planned.in_doubt) {
      move_aside(relative);
    } else {
      fs::remove(path);
    }
  }

  void make_directory(const std::string& relative) const {
    const std::string path = join_path(prefix_, relative);
    if (system::is_directory(path)) {
      return;
    }
    make_directory(parent_of(relative));
    if (entry_at(path)) {
      move_aside(relative);
    }
    fs::create_directory(path);
  }

  void restore(const std::string& relative, const TreeEntry& old) const {
    make_directory(parent_of(relative));
    std::string place = join_path(prefix_, relative);
    const auto now = entry_at(place);
    if (now && now->looks_like(old)) {
      return;
    }
    if (now && is_bytecode(relative)) {
      fs::remove(place);
    } else if (old.in_doubt && (now || layout_.top_level_of(relative).empty())) {
      place = place_aside(relative);
    } else if (now) {
      move_aside(relative);
    }
    if (old.kind == Kind::link) {
      fs::create_symlink(old.target, place);
      return;
    }
    const std::string kept = kept_file(directory_, record_, relative);
    if (old.mark > system::file_size(progress_file(directory_))) {
      fs::resize_file(progress_file(directory_), old.mark);
    }
    chmod(kept.c_str(), old.mode);
    // The user may have moved the file elsewhere, and the two must not change together.
    old.in_doubt&& fs::hard_link_count(kept) > 1 ? move_by_copy(kept, place)
                                                 : move_entry(kept, place);
  }

  const std::string& prefix_;
  const std::string& directory_;
  const JournalRecord& record_;
  Layout layout_;
};

}  // namespace

Result<void> verify_nothing_installed(const std::string& prefix, const std::string& directory,
                                      const JournalRecord& record, int64_t last_heartbeat) {
  constexpr int64_t kSlack = 5'000'000'000;
  for (const std::string& relative : Layout(prefix, record.links).installed_metadata()) {
    const auto now = entry_at(join_path(prefix, relative));
    const auto old = record.before.find(relative);
    // An interrupted undo has itself written to the metadata that its plan names.
    const bool is_known = record.state == JournalRecord::State::undoing
                              ? old != record.before.end() || record.after.contains(relative) ||
                                    record.before.contains(relative + "/RECORD")
                              : old != record.before.end() && now && now->is_same(old->second) &&
                                    (!now->is_directory() || now->inode == old->second.inode);
    const bool is_covered = std::ranges::any_of(record.parts, [&](const std::string& part) {
      return part == "." || is_inside(relative, part);
    });
    if (now && is_covered && !is_known && now->modified > last_heartbeat + kSlack) {
      return failure("an earlier `gpuwhy fix` was cut short, but " + relative +
                     " has been installed since, and rolling back could break it. To keep the "
                     "environment as it is now, delete " +
                     directory);
    }
  }
  return {};
}

Result<void> verify_kept_files(const std::string& directory, const JournalRecord& record) {
  for (const auto& [relative, old] : record.before) {
    if (old.kind != Kind::file || is_restored(directory, record, relative)) {
      continue;
    }
    const std::string path = kept_file(directory, record, relative);
    // One that is in doubt may be a hard link to a file that the user still edits.
    if (const auto kept = entry_at(path);
        !kept || kept->kind != Kind::file || (kept->size != old.size && !old.in_doubt)) {
      return failure("the journal's copy of " + relative + ", " + path +
                     (kept ? ", has changed" : ", is gone or is another user's") +
                     ", so nothing was undone. To keep the environment as it is now, delete " +
                     directory);
    }
  }
  return {};
}

Result<void> verify_unchanged(const std::string& prefix, JournalRecord& record) {
  const auto refusal = [](const std::string& path) {
    return failure("something else has changed " + path +
                   " since the repair, so nothing was undone");
  };
  for (auto& [relative, left] : record.after) {
    const std::string path = join_path(prefix, relative);
    const auto now = entry_at(path);
    const bool is_intact =
        now ? now->looks_like(left) || (now->kind == Kind::file && left.kind == Kind::file &&
                                        now->size == left.size && checksum_of(path) == left.mark)
            : !record.before.contains(relative);
    if (!is_intact && !left.in_doubt && !is_bytecode(relative)) {
      return refusal(path);
    }
    if (now) {
      left.size = now->size;
      left.modified = now->modified;
    }
  }
  for (const auto& [relative, old] : record.before) {
    const auto now = record.after.contains(relative) || old.in_doubt || is_bytecode(relative)
                         ? std::nullopt
                         : entry_at(join_path(prefix, relative));
    if (now && !(now->is_directory() && old.is_directory())) {
      return refusal(join_path(prefix, relative));
    }
  }
  return {};
}

std::string unused_aside_directory(const std::string& prefix) {
  for (int number = 1;; ++number) {
    if (std::string name = "gpuwhy-set-aside-" + std::to_string(number);
        !entry_at(join_path(prefix, name))) {
      return name;
    }
  }
}

void roll_back(const std::string& prefix, const std::string& directory,
               const JournalRecord& record) {
  Rollback(prefix, directory, record).run();
}

}  // namespace gpuwhy::apply
