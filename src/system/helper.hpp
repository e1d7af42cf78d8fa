// gpuwhy is linked statically, so that no LD_LIBRARY_PATH can break it, and so it cannot dlopen.
// A small dynamic program, helper_main.cpp, is embedded in it and started from memory instead.
#pragma once

#include <memory>

#include "system/child.hpp"
#include "util/text.hpp"

namespace gpuwhy::system {

// An unnamed file that can be executed or loaded. It is a memfd, or else, as before Linux 3.17, an
// unlinked file in the first temporary directory that is not mounted noexec.
Descriptor anonymous_executable(const char* name, std::string_view bytes,
                                const Variables& variables);

// The command's arguments are the helper's own, without a program name.
std::unique_ptr<Child> start_helper(Command command);

// A helper in our own process group, which tells of a signal whether it has had it too. It inherits
// the signals that are blocked, and its name does not hold ours, so that pkill passes it by.
Spawned start_witness(const Variables& variables);

// What the helper printed.
struct HelperAnswer {
  explicit HelperAnswer(const ChildResult& result) {
    for (const std::string& line : lines(result.output)) {
      entries.emplace_back(before(line, " "), after(line, " "));
    }
    // Before its first step, a failure is the helper's own and says nothing about the library.
    if (!result.succeeded() && !text("step").empty()) {
      child_error = result.describe_end() + " in " + text("step");
      hung_in = result.end == ChildResult::End::hung ? text("step") : "";
    }
  }

  // The last value given for `key`.
  [[nodiscard]] std::string text(std::string_view key) const {
    std::string last;
    for (const auto& [name, value] : entries) {
      last = name == key ? value : last;
    }
    return last;
  }

  std::vector<std::pair<std::string, std::string>> entries;
  std::string child_error;
  std::string hung_in;
};

}  // namespace gpuwhy::system
