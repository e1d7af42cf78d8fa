// A network file system whose server is down blocks a process forever, and no signal handler can
// run. So a watchdog thread polls /proc for the system call that each other thread is in. That
// covers every file access, page faults included, and costs those threads nothing.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace gpuwhy::system {

// Gets a message that names the file. It runs on the watchdog thread.
using StallHandler = std::function<void(const std::string& cause)>;

// Calls `handler` and exits with `status` once a single file access has taken `timeout`.
void start_watchdog(std::chrono::seconds timeout, StallHandler handler, int status);

}  // namespace gpuwhy::system
