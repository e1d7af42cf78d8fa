#include "cli/apply.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "apply/installer_settings.hpp"
#include "cli/aftercheck.hpp"
#include "cli/guard.hpp"
#include "inventory/choose_python.hpp"
#include "replay/hook.hpp"
#include "report/fix_text.hpp"
#include "report/page.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

// Whoever may read site-packages must be able to read what is added to it, whatever the umask.
class SharedUmask {
 public:
  explicit SharedUmask(const std::string& site) : earlier_(umask(S_IRWXG | S_IRWXO)) {
    struct stat status {};
    stat(site.c_str(), &status);
    umask(earlier_ & ~(status.st_mode & (S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH)));
  }
  SharedUmask(const SharedUmask&) = delete;
  SharedUmask& operator=(const SharedUmask&) = delete;
  ~SharedUmask() { umask(earlier_); }

 private:
  mode_t earlier_;
};

std::vector<std::string> parts_to_keep(const repair::Repair& repair, const Interpreter& python) {
  const std::string site(after(python.own_site(), python.prefix + "/"));
  if (repair.fix.commands().empty()) {
    const std::string module = join_path(site, replay::kHookModule) + ".py";
    const std::string starter = join_path(site, replay::kHookStarter);
    return {module, starter, module + system::kTemporarySuffix, starter + system::kTemporarySuffix};
  }
  // A system's Python shares its prefix with all the rest of the system.
  return python.kind == "system"
             ? std::vector{site, std::string(site.starts_with("local/") ? "local/bin" : "bin")}
             : std::vector<std::string>{"."};
}

Result<void> run_installer(const CommandLine& command, const apply::Journal& journal,
                           const Variables& variables) {
  const std::string program =
      contains(command[0], "/") ? command[0] : inventory::find_on_path(command[0], variables);
  if (program.empty()) {
    return failure(command[0] + " is not on PATH");
  }
  return apply::installer_variables(command, variables).and_then([&](const Variables& own) {
    return system::run_in_foreground(program, command, own, [&] { journal.heartbeat(); })
        .map_error([&](const std::string& end) { return report::for_shell(command) + " " + end; });
  });
}

// The module comes first, for Python must never find the one without the other.
Result<void> write_hook(const Hook& hook, const Interpreter& python) {
  const std::string site = python.own_site();
  const std::string module(replay::kHookModule);
  return system::write_atomically(join_path(site, module + ".py"),
                                  replay::module_text(hook, python))
      .and_then([&] {
        return system::write_atomically(join_path(site, replay::kHookStarter),
                                        "import " + module + "\n");
      });
}

// The catalogue stood in for the new packages. Where their real files need another hook, it is
// worked out anew.
Result<void> add_hook(const repair::Repair& repair, const World& world, const Options& options,
                      const Variables& variables) {
  if (repair.fix.commands().empty()) {
    return write_hook(*repair.hook, world.python);
  }
  return inventory::examine_machine(options.request, variables)
      .and_then([&](const inventory::Inventory& now) {
        repair::InstalledSimulator simulator = simulator_for(now, options);
        const repair::TrialPointer tried =
            simulator.as_it_is() ? simulator.with_hook({}, repair.hook) : nullptr;
        if (tried && repair::first_new_fault(*repair.trial, *tried) == nullptr) {
          return write_hook(*repair.hook, world.python);
        }
        const auto hook =
            tried ? repair::permanent_repair(simulator, options.unsafe_fixes, repair::Reach::launch)
                        .hook
                  : std::nullopt;
        return hook ? write_hook(*hook, world.python) : Result<void>();
      });
}

Result<void> check_again(const repair::Repair& repair, const Aftercheck& aftercheck,
                         const Options& options, const Variables& variables) {
  return inventory::examine_machine(options.request, variables)
      .and_then([&](const inventory::Inventory& now) -> Result<void> {
        repair::InstalledSimulator simulator = simulator_for(now, options);
        if (!simulator.as_it_is()) {
          return failure("a module of --imports is gone after the change");
        }
        const Finding* fault = repair::first_new_fault(*repair.trial, *simulator.as_it_is());
        return fault == nullptr
                   ? aftercheck.judge(simulator.explorer())
                   : failure("the change did not work as its replay did: " + fault->message + " [" +
                             name_of(fault->code) + "]");
      });
}

}  // namespace

Result<void> apply_repair(const repair::Repair& repair, repair::InstalledSimulator& before,
                          apply::Journal& journal, const Options& options,
                          const Variables& variables) {
  const World& world = before.world();
  const system::DeferredSignals interruptions;
  bool has_begun = false;
  Aftercheck aftercheck(repair, before, variables,
                        [] { return !system::DeferredSignals::received(); });
  const size_t steps = repair.fix.commands().size() + (repair.hook ? 4 : 3);
  size_t step = 0;
  Result<void> state;
  const auto take = [&](const std::string& what, const std::function<Result<void>()>& action) {
    if (state) {
      say(fmt::format("[{}/{}] {}", ++step, steps, what));
      state = action();
      if (has_begun) {
        journal.heartbeat();
      }
      state = system::DeferredSignals::received() ? failure("interrupted") : state;
    }
  };
  take("noting which imports work now", [&] {
    aftercheck.note_what_works(world);
    return Result<void>();
  });
  take("keeping the present files for --undo", [&] {
    has_begun = true;
    return journal.begin(report::summary_of(repair.fix), parts_to_keep(repair, world.python));
  });
  const SharedUmask shared(world.python.own_site());
  for (const CommandLine& command : repair.fix.commands()) {
    take(report::for_shell(command), [&] { return run_installer(command, journal, variables); });
  }
  if (repair.hook) {
    take("writing the start-up hook", [&] { return add_hook(repair, world, options, variables); });
  }
  take("checking again, and really importing",
       [&] { return check_again(repair, aftercheck, options, variables); });
  const auto lost = state.and_then([&] { return journal.commit(); });
  if (!lost) {
    const auto restored = journal.recover();
    if (!restored) {
      return failure(lost.error() + ". It could not be rolled back (" + restored.error() +
                     "); `gpuwhy fix --undo` will try again");
    }
    say_what_is_left(*restored);
    return failure(lost.error() + (restored->leftovers.lost.empty()
                                       ? ". The environment is as it was"
                                       : ". The rest of the environment is as it was"));
  }
  say_what_is_left({.summary = "", .leftovers = {.lost = *lost, .unclaimed = {}}});
  return {};
}

}  // namespace gpuwhy::cli
