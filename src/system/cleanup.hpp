// Cleanup when a signal or a stalled file system ends gpuwhy. No destructor runs then, so children
// and the temporary directory are registered here.
#pragma once

#include <csignal>
#include <string>

namespace gpuwhy::system {

// Call this first. Ctrl-C and the like then clean up before they end the process, and a mapped file
// that is truncated (SIGBUS) ends it with a message and `failure_status`.
void install_signal_handlers(int failure_status);
// Under nohup, SIGHUP must stay ignored. Returns the earlier handler.
sighandler_t handle_unless_ignored(int number, sighandler_t handler);

void register_child_group(pid_t leader);
void unregister_child_group(pid_t leader);
// One at a time. It must have no subdirectories.
void register_temporary_directory(const std::string& path);
void remove_temporary_directory(const char* path);

// Kills the registered process groups.
void kill_children();
// Also removes the temporary directory.
void clean_up();
// For the watchdog thread: the main thread runs no handler while it waits for a network disk.
void handle_pending_signals();

}  // namespace gpuwhy::system
