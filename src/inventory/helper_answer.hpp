// What system/helper_main.cpp printed.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "system/child.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace gpuwhy::inventory {

struct HelperAnswer {
  explicit HelperAnswer(const system::ChildResult& result) {
    for (const std::string& line : lines(result.output)) {
      entries.emplace_back(before(line, " "), after(line, " "));
    }
    // Before its first step, a failure is the helper's own and says nothing about the library.
    if (!result.succeeded() && !text("step").empty()) {
      child_error = result.describe_end() + " in " + text("step");
      hung_in = result.end == system::ChildResult::End::hung ? text("step") : "";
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

}  // namespace gpuwhy::inventory
