// How gpuwhy ends when something outside it goes wrong. No such end runs a destructor, so what must
// not be left behind is noted here.
#pragma once

#include <string>

#include <sys/types.h>

namespace gpuwhy::system {

// Call it first. From then on Ctrl-C and the like tidy up before they end the process, and a file
// that is cut short while it is mapped gives a message and `failure_status`.
void prepare_endings(int failure_status);

void note_child_group(pid_t leader);
void forget_child_group(pid_t leader);
// One at a time. It holds only files.
void note_scratch_directory(const std::string& path);
void remove_scratch_directory(const char* path);

// Kills their whole process groups.
void end_children();
// That, and removes the scratch directory.
void leave_nothing_behind();
// For another thread, since the main one runs no handler while it waits for a network disk.
void end_if_signalled();

}  // namespace gpuwhy::system
