// A network disk whose server has gone holds a process for ever, and lets it run no signal handler.
// So a second thread looks in /proc at what the others wait for. That covers every use of a file,
// also through a mapping, and costs them nothing.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace gpuwhy::system {

// Gets a sentence that names the file. It runs on the watching thread.
using StallHandler = std::function<void(const std::string& cause)>;

// Ends the process with `status`, after `handler`, once one use of a file has taken `patience`.
void watch_for_stalls(std::chrono::seconds patience, StallHandler handler, int status);
// Gives a stall to this handler in its place. An empty one undoes that.
void divert_stalls(StallHandler handler);

}  // namespace gpuwhy::system
