#include "apply/ownership.hpp"

#include <array>
#include <set>

#include "apply/layout.hpp"
#include "replay/hook.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

// Between two clocks, or between a heartbeat and a kill. In nanoseconds.
constexpr int64_t kTimeSlack = 2'000'000'000;

enum class Author {
  user,
  installer,
  likely_installer,  // The old file comes back, and the present one goes aside.
  likely_user,  // The present file stays. The old one comes back if there is none, or goes aside.
};

struct Claim {
  std::optional<uint64_t> size;
  int64_t recorded = 0;
};
using Claims = std::multimap<std::string, Claim>;

bool is_code(std::string_view path) {
  return path.ends_with(".py") || path.ends_with(".pyi") || path.ends_with(".so") ||
         contains(base_name(path), ".so.");
}

const TreeEntry* entry_in(const Tree& tree, const std::string& path) {
  const auto found = tree.find(path);
  return found != tree.end() ? &found->second : nullptr;
}

bool has_entries_under(const Tree& tree, const std::string& directory) {
  const auto next = tree.lower_bound(directory + "/");
  return next != tree.end() && is_inside(next->first, directory);
}

class Ownership {
 public:
  Ownership(const std::string& prefix, const std::string& directory, JournalRecord& record,
            std::optional<int64_t> last_heartbeat)
      : prefix_(prefix),
        directory_(directory),
        record_(record),
        layout_(prefix, record.links),
        is_unfiltered_(record.state != JournalRecord::State::applying),
        cut_short_at_(is_unfiltered_ ? std::nullopt : last_heartbeat) {}

  Leftovers narrow() {
    if (cut_short_at_) {
      read_old_records(all_old_);
    }
    is_unfiltered_ ? drop_restored_files() : find_differences();
    read_old_records(old_);
    read_new_records();
    gather_evidence();
    std::set<std::string> paths;
    for (const Tree* tree : {&record_.before, &record_.after}) {
      for (const auto& [path, entry] : *tree) {
        if (!entry.is_directory()) {
          paths.insert(path);
        }
      }
    }
    for (const std::string& path : paths) {
      plan_file(path);
    }
    plan_directories();
    record_.before = std::move(to_restore_);
    record_.after = std::move(to_remove_);
    return leftovers_;
  }

 private:
  [[nodiscard]] std::string kept(const std::string& path) const {
    return kept_file(directory_, record_, path);
  }

  void find_differences() {
    record_.after = scan_tree(prefix_, record_.parts, record_.links);
    std::erase_if(record_.before, [&](const auto& old) {
      const TreeEntry* now = entry_in(record_.after, old.first);
      return now != nullptr && now->is_same(old.second) && record_.after.erase(old.first) > 0;
    });
  }

  // An interrupted undo of format 1 has left no other sign of its progress.
  void drop_restored_files() {
    std::erase_if(record_.before, [&](const auto& old) {
      const bool is_restored = record_.state == JournalRecord::State::undoing &&
                               old.second.kind == TreeEntry::Kind::file &&
                               !entry_at(kept(old.first));
      if (is_restored) {
        record_.after.erase(old.first);
      }
      return is_restored;
    });
  }

  // False where the file lies outside the tree.
  bool add_claim(Claims& claims, const InstalledFile& file, int64_t recorded) const {
    claims.emplace(file.path, Claim{file.size, recorded});
    const auto parent = layout_.resolve(parent_of(file.path));
    if (parent && !parent->empty() && *parent != parent_of(file.path)) {
      claims.emplace(join_path(*parent, base_name(file.path)), Claim{file.size, recorded});
    }
    return parent.has_value();
  }

  void read_old_records(Claims& claims) const {
    for (const auto& [path, entry] : record_.before) {
      if (layout_.is_record(path)) {
        for (const InstalledFile& file : layout_.files_in(path, kept(path))) {
          add_claim(claims, file, entry.modified);
        }
      }
    }
  }

  void read_new_records() {
    for (const auto& [path, entry] : record_.after) {
      if (!layout_.is_record(path)) {
        continue;
      }
      for (const InstalledFile& file : layout_.files_in(path, join_path(prefix_, path))) {
        if (!add_claim(new_, file, entry.modified) && !record_.after.contains(file.path) &&
            !file.path.ends_with(".pyc") && entry_at(join_path(prefix_, file.path))) {
          leftovers_.lost.push_back(file.path);
        }
      }
    }
  }

  void gather_evidence() {
    for (const Tree* tree : {&record_.before, &record_.after}) {
      for (const auto& [path, entry] : *tree) {
        if (layout_.is_record(path) || layout_.metadata_of(path) == path) {
          changed_metadata_.insert(layout_.metadata_of(path));
        }
      }
    }
    for (const auto& [path, entry] : record_.before) {
      if (is_in_site(path) || all_old_.contains(path)) {
        displaced_.emplace(entry.inode, entry);
      }
    }
    for (const auto& [path, entry] : record_.after) {
      if (!is_stashed(path, entry)) {
        present_inodes_.insert(entry.inode);
      }
      if (!is_package_code(path) || !is_from_the_run(entry)) {
        continue;
      }
      for (std::string each = parent_of(path); is_new_directory(each); each = parent_of(each)) {
        new_code_directories_.insert(each);
      }
    }
  }

  [[nodiscard]] bool is_in_site(const std::string& path) const {
    return !layout_.top_level_of(path).empty();
  }
  [[nodiscard]] bool is_claimed(const std::string& path) const {
    return old_.contains(path) || new_.contains(path);
  }
  [[nodiscard]] bool is_from_the_run(const TreeEntry& entry) const {
    return !cut_short_at_ || entry.appeared <= *cut_short_at_ + kTimeSlack;
  }
  [[nodiscard]] bool is_new_directory(const std::string& path) const {
    return record_.after.contains(path) && !record_.before.contains(path);
  }
  [[nodiscard]] bool is_package_code(const std::string& path) const {
    return is_code(path) && (is_in_site(parent_of(path)) || layout_.is_in_condas_lib(path));
  }

  [[nodiscard]] bool is_in_new_package(const std::string& path) const {
    std::string each = parent_of(path);
    while (is_new_directory(each) && !new_code_directories_.contains(each)) {
      each = parent_of(each);
    }
    return new_code_directories_.contains(each);
  }

  [[nodiscard]] bool is_bookkeeping(const std::string& path) const {
    constexpr std::array kAtTheTop{".lock", ".messages.txt", "conda-meta/history",
                                   "conda-meta/mamba.lock"};
    const std::string_view name = before(base_name(path), system::kTemporarySuffix);
    return has(kAtTheTop, path) || changed_metadata_.contains(layout_.metadata_of(path)) ||
           (layout_.is_for_packages(path) &&
            (name == replay::kHookStarter || name == std::string(replay::kHookModule) + ".py"));
  }

  // pip and conda rename an old file before they delete it. The journal has it under its own name.
  [[nodiscard]] bool is_stashed(const std::string& path, const TreeEntry& now) const {
    const auto old = displaced_.find(now.inode);
    return (contains(path, "/~") || path.ends_with(".c~") || path.ends_with("_trash")) &&
           layout_.is_for_packages(path) && old != displaced_.end() && old->second.looks_like(now);
  }

  [[nodiscard]] bool is_as_installed(const std::string& path, const TreeEntry& now) const {
    const auto [first, last] = new_.equal_range(path);
    return std::any_of(first, last, [&](const auto& each) {
      const Claim& claim = each.second;
      return (now.kind == TreeEntry::Kind::link || claim.size.value_or(now.size) == now.size) &&
             now.modified <= claim.recorded + kTimeSlack;
    });
  }

  [[nodiscard]] Author who_removed(const std::string& path) const {
    if (is_claimed(path) || all_old_.contains(path) || is_bookkeeping(path) ||
        (is_unfiltered_ && layout_.is_for_packages(path))) {
      return Author::installer;
    }
    // The inode of a file that is kept by hard link cannot have been used again.
    const uint64_t inode = record_.before.at(path).inode;
    const bool is_renamed = present_inodes_.contains(inode) &&
                            entry_at(kept(path)).value_or(TreeEntry()).inode == inode;
    return is_in_site(path) && !is_renamed ? Author::likely_user : Author::user;
  }

  [[nodiscard]] Author who_wrote(const std::string& path, const TreeEntry* old,
                                 const TreeEntry& now) const {
    if (new_.contains(path)) {
      return is_as_installed(path, now) ? Author::installer : Author::likely_installer;
    }
    if (is_bookkeeping(path) || is_stashed(path, now)) {
      return is_from_the_run(now) ? Author::installer : Author::likely_installer;
    }
    if (old_.contains(path) || (is_unfiltered_ && layout_.is_for_packages(path))) {
      return Author::likely_installer;
    }
    if (!cut_short_at_ || !is_from_the_run(now) || (old != nullptr && old->inode == now.inode)) {
      return Author::user;
    }
    if (all_old_.contains(path) || is_package_code(path) || is_in_new_package(path)) {
      return Author::likely_installer;
    }
    return old != nullptr && layout_.is_for_packages(path) ? Author::likely_user : Author::user;
  }

  // The old file as the journal has it. Absent where it has nothing but the present file.
  [[nodiscard]] std::optional<TreeEntry> backup_of(const std::string& path, TreeEntry old,
                                                   const TreeEntry* now) const {
    if (old.kind != TreeEntry::Kind::file) {
      return old;
    }
    const auto backup = entry_at(kept(path));
    const bool is_hard_link = backup && backup->inode == old.inode;
    if (old.mark == 0 || (is_hard_link && now != nullptr && now->inode == old.inode)) {
      return std::nullopt;
    }
    // The user may have written to it before the installer took it away.
    if (is_hard_link && !is_unfiltered_ &&
        (!cut_short_at_ || backup->modified <= *cut_short_at_ + kTimeSlack)) {
      old.size = backup->size;
      old.modified = backup->modified;
      old.mode = backup->mode;
    }
    return old;
  }

  void plan_file(const std::string& path) {
    const auto file_in = [&](const Tree& tree) {
      const TreeEntry* entry = entry_in(tree, path);
      return entry != nullptr && !entry->is_directory() ? entry : nullptr;
    };
    const TreeEntry* old = file_in(record_.before);
    const TreeEntry* now = file_in(record_.after);
    Author author = Author::installer;
    if (!is_bytecode(path) || !layout_.is_for_packages(path)) {
      author = now != nullptr ? who_wrote(path, old, *now) : who_removed(path);
    }
    if (author == Author::user) {
      if (cut_short_at_ && old == nullptr && is_from_the_run(*now) && is_in_site(path)) {
        leftovers_.unclaimed.push_back(path);
      }
      return;
    }
    if (old != nullptr) {
      const auto backup = backup_of(path, *old, now);
      if (!backup) {
        if (is_claimed(path) && (now == nullptr || !now->looks_like(*old))) {
          leftovers_.lost.push_back(path);
        }
        return;
      }
      (to_restore_[path] = *backup).in_doubt = author == Author::likely_user;
    }
    if (now != nullptr && author != Author::likely_user) {
      (to_remove_[path] = *now).in_doubt = author == Author::likely_installer;
    }
  }

  // Records name few directories, and wheels bring empty ones. A new one goes only if it is empty.
  void plan_directories() {
    const auto is_installers = [&](const std::string& path) {
      return is_claimed(path) || (is_unfiltered_ && layout_.is_for_packages(path));
    };
    for (const auto& [path, now] : record_.after) {
      const TreeEntry* old = entry_in(record_.before, path);
      if (now.is_directory() && (old == nullptr || !old->is_directory()) &&
          (is_installers(path) || has_entries_under(to_remove_, path) ||
           (is_in_site(path) && is_from_the_run(now)))) {
        to_remove_[path] = now;
      }
    }
    for (const auto& [path, old] : record_.before) {
      const bool holds_files = has_entries_under(to_restore_, path);
      const bool is_gone = !record_.after.contains(path) || to_remove_.contains(path);
      if (old.is_directory() && (is_gone ? holds_files || is_installers(path) || is_in_site(path)
                                         : holds_files && is_in_site(path))) {
        to_restore_[path] = old;
      }
    }
  }

  const std::string& prefix_;
  const std::string& directory_;
  JournalRecord& record_;
  Layout layout_;
  // A finished change of format 1 lists every difference, the user's too, and no ctime.
  bool is_unfiltered_;
  std::optional<int64_t> cut_short_at_;

  Claims old_;  // By the records that were removed or replaced.
  Claims new_;
  // By every old record. An installer that was cut short may have begun on any package.
  Claims all_old_;
  std::set<std::string> changed_metadata_;
  std::set<std::string> new_code_directories_;
  std::map<uint64_t, TreeEntry> displaced_;  // By inode.
  std::set<uint64_t> present_inodes_;

  Tree to_restore_;
  Tree to_remove_;
  Leftovers leftovers_;
};

}  // namespace

Leftovers narrow_to_installer(const std::string& prefix, const std::string& directory,
                              JournalRecord& record, std::optional<int64_t> last_heartbeat) {
  return Ownership(prefix, directory, record, last_heartbeat).narrow();
}

}  // namespace gpuwhy::apply
