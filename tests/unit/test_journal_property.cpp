// Plays kills, failed installs, linked directories and a user's own work against the journal.
//
// The journal and a stand-in installer run in a traced child, which stops at every system call. At
// stops that the seed picks, the user changes a file or the child is killed. So a seed gives the
// same run each time.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "apply/journal.hpp"
#include "system/files.hpp"
#include "util/text.hpp"

namespace gpuwhy::apply {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

const std::string kSite = "lib/python3.11/site-packages/";
const Files kOldRelease{{"gpu/__init__.py", ""},
                        {"gpu/api.py", "the old api"},
                        {"gpu/lib/libgpu.so.9", "nine"},
                        {"gpu/old/kernels.py", "old kernels"},
                        {"../../../bin/gpu-tool", "the old tool"}};
const Files kNewRelease{{"gpu/__init__.py", ""},
                        {"gpu/api.py", "the new api"},
                        {"gpu/lib/libgpu.so.8", "eight"},
                        {"gpu/new/kernels.py", "new kernels"},
                        {"helper/__init__.py", "a new requirement"},
                        {"../../../bin/gpu-tool", "the new tool"}};
// As after `python -m venv .`, and with a checkout in src.
const std::vector<std::string> kUsersPaths{"train.py",
                                           "notes",
                                           "model.pth",
                                           "src/repo/main.py",
                                           "src/repo/new/deep/file.py",
                                           "src/repo/.venv/" + kSite + "gpu-3.dist-info/RECORD",
                                           "data/samples",
                                           "bin/my-tool",
                                           "etc/settings",
                                           "share/results",
                                           kSite + "sitecustomize.py",
                                           kSite + "gpu/notes.txt"};
// No record tells these from the files of an unfinished install, so they may be moved aside.
const std::vector<std::string> kAmbiguousPaths{kSite + "gpu/patch.py", kSite + "mine/__init__.py"};
const std::string kOtherPackage = kSite + "other/__init__.py";

void put(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << text;
}

std::string record_of(const Files& files) {
  std::string record;
  for (const auto& [name, text] : files) {
    record += name + ",," + std::to_string(text.size()) + "\n";
  }
  return record;
}

class Scenario {
 public:
  // `other_disk` is on another file system, where the machine has two.
  Scenario(unsigned seed, const fs::path& disk, const fs::path& other_disk)
      : random_(seed), prefix_(disk / "env"), other_disk_(other_disk) {
    fs::create_directories(disk / "datasets");
    install(kOldRelease, "gpu-2");
    install({{"other/__init__.py", "another package"}}, "other-1");
    fs::create_symlink(disk / "datasets", prefix_ / "data");
    const std::vector<std::string> movable{"lib", "bin", kSite + ".", kSite + "gpu"};
    if (pick(2) == 0) {
      move_away(normal_path(movable[pick(movable.size())]));
    }
    old_packages_ = packages();
    users_[kOtherPackage] = "another package";
    for (size_t count = pick(12); count > 0; --count) {
      work();
    }
  }

  void play() {
    const bool fails = pick(3) == 0;
    const size_t installer_steps = fails ? pick(14) : SIZE_MAX;
    const bool stashes = pick(2) == 0;
    in_child(pick(2) == 0, [&](Journal& journal) {
      const bool is_made = journal.begin("an upgrade", {"."}) &&
                           upgrade(journal, installer_steps, stashes) && journal.commit();
      return is_made || journal.recover();
    });
    for (size_t count = pick(3); count > 0; --count) {
      work();
      in_child(true, [](Journal& journal) { return journal.undo().has_value(); });
    }
    work();
    auto journal = Journal::lock(prefix_, [] {});
    const auto undone = journal->undo();
    ASSERT_TRUE(undone) << undone.error();
    verify();
  }

  int kills = 0;

 private:
  size_t pick(size_t count) { return random_() % count; }

  [[nodiscard]] fs::path in_site(const std::string& name) const {
    return prefix_ / normal_path(kSite + name);
  }

  void install(const Files& files, const std::string& release) const {
    for (const auto& [name, text] : files) {
      put(in_site(name), text);
    }
    put(in_site(release + ".dist-info/RECORD"), record_of(files));
  }

  void move_away(const std::string& directory) const {
    fs::create_directory(other_disk_);
    fs::copy(prefix_ / directory, other_disk_ / "moved", fs::copy_options::recursive);
    fs::remove_all(prefix_ / directory);
    fs::create_symlink(other_disk_ / "moved", prefix_ / directory);
  }

  // As uv does it, or with `stashes` as pip does. It fails after `steps`.
  [[nodiscard]] bool upgrade(const Journal& journal, size_t steps, bool stashes) const {
    std::vector<std::function<void()>> actions;
    for (const auto& file : kOldRelease) {
      actions.emplace_back([&] {
        const fs::path path = in_site(file.first);
        if (stashes && path.parent_path().filename() == "old") {
          fs::rename(path.parent_path(), in_site("gpu/~ld"));
        }
        fs::remove(path);
        rmdir(path.parent_path().filename() == "bin" ? "" : path.parent_path().c_str());
      });
    }
    actions.emplace_back([&] { fs::remove_all(in_site("gpu-2.dist-info")); });
    for (const auto& file : kNewRelease) {
      actions.emplace_back([&] { put(in_site(file.first), file.second); });
    }
    actions.emplace_back([&] { put(in_site("gpu-1.dist-info/RECORD"), record_of(kNewRelease)); });
    actions.emplace_back([&] { fs::remove_all(in_site("gpu/~ld")); });
    for (size_t step = 0; step < std::min(steps, actions.size()); ++step) {
      actions[step]();
      journal.heartbeat();
    }
    return steps >= actions.size();
  }

  // One creation, edit, atomic save, deletion or rename.
  void work() {
    const std::string text = "the user's " + std::string(++edits_, '!');
    if (pick(8) == 0) {
      const std::string& name = pick(2) == 0 ? kOtherPackage : kAmbiguousPaths[pick(2)];
      put(prefix_ / name, text);
      users_[name] = text;
      return;
    }
    const std::string& name = kUsersPaths[pick(kUsersPaths.size())];
    const fs::path path = prefix_ / name;
    const size_t action = users_.contains(name) ? pick(4) : 0;
    if (action == 0) {
      put(path, text);
      users_[name] = text;
    } else if (action == 1) {
      put(path.string() + ".swap", text);
      fs::rename(path.string() + ".swap", path);
      users_[name] = text;
    } else if (action == 2) {
      fs::remove(path);
      users_.erase(name);
    } else {
      const std::string renamed = name + "-" + std::to_string(edits_);
      fs::rename(path, prefix_ / renamed);
      users_[renamed] = users_.extract(name).mapped();
    }
  }

  void in_child(bool is_killed, const std::function<bool(Journal&)>& action) {
    // Two for each system call. The number varies in size, since an undo makes far fewer.
    const size_t kill_at = is_killed ? pick(size_t{400} << pick(3)) : SIZE_MAX;
    const pid_t child = fork();
    if (child == 0) {
      ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      raise(SIGSTOP);
      auto journal = Journal::lock(prefix_, [] {});
      _exit(journal && action(*journal) ? 0 : 1);
    }
    int status = 0;
    for (size_t stop = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++stop) {
      if (stop == kill_at) {
        ++kills;
        kill(child, SIGKILL);
        continue;
      }
      if (pick(100) == 0) {
        work();
      }
      const bool is_a_crash = WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGSTOP;
      ASSERT_FALSE(is_a_crash && kill(child, SIGKILL) == 0);
      ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    }
  }

  static Files files_under(const fs::path& root) {
    Files files;
    for (const auto& each :
         fs::recursive_directory_iterator(root, fs::directory_options::follow_directory_symlink)) {
      if (each.is_regular_file()) {
        files[each.path().lexically_relative(root)] = system::read_file(each.path()).value();
      }
    }
    return files;
  }

  // Every file that is not the user's.
  [[nodiscard]] Files packages() const {
    Files files = files_under(prefix_);
    std::erase_if(files, [](const auto& file) {
      return file.second.starts_with("the user's") || file.first == kOtherPackage ||
             file.first.starts_with("gpuwhy-set-aside") || file.first == ".gpuwhy/lock";
    });
    return files;
  }

  void verify() const {
    EXPECT_EQ(packages(), old_packages_);
    const Files now = files_under(prefix_);
    for (const auto& [name, text] : users_) {
      const bool is_in_place = now.contains(name) && now.at(name) == text;
      const bool is_aside = std::ranges::any_of(now, [&, &wanted = text](const auto& file) {
        return file.first.starts_with("gpuwhy-set-aside") && file.second == wanted;
      });
      EXPECT_TRUE(is_in_place || (is_aside && has(kAmbiguousPaths, name))) << name;
    }
    for (const std::string& name : kUsersPaths) {
      EXPECT_TRUE(users_.contains(name) || name.starts_with(kSite) || !now.contains(name))
          << name << " was deleted, and is back";
    }
  }

  std::mt19937 random_;
  fs::path prefix_;
  fs::path other_disk_;
  Files old_packages_;
  Files users_;
  size_t edits_ = 0;
};

bool can_trace() {
  const pid_t child = fork();
  if (child == 0) {
    _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Journal, LosesNoFileOfTheUsersInAThousandRuns) {
  if (!can_trace()) {
    GTEST_SKIP() << "needs ptrace";
  }
  const std::string name = "gpuwhy-journal-" + std::to_string(getpid());
  const fs::path other_disk = fs::temp_directory_path() / (name + "-other");
  const fs::path disk =
      (system::is_writable("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) / name;
  // Parent and child take turns, which is much quicker on one CPU.
  cpu_set_t all;
  cpu_set_t one{};
  sched_getaffinity(0, sizeof all, &all);
  CPU_SET(static_cast<size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  int kills = 0;
  for (unsigned seed = 1; seed <= 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Scenario scenario(seed, disk, other_disk);
    scenario.play();
    kills += scenario.kills;
    fs::remove_all(disk);
    fs::remove_all(other_disk);
  }
  sched_setaffinity(0, sizeof all, &all);
  RecordProperty("kills", kills);
  EXPECT_GT(kills, 400);
}

}  // namespace
}  // namespace gpuwhy::apply
