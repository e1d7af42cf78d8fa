// Finds the real version of a library, a tool or the driver. Each child has a deadline.
#pragma once

#include "model/world.hpp"
#include "system/helper.hpp"

namespace gpuwhy::inventory {

// From the file's real name, its intact owner or its header, in that order. Runs nothing.
Release release_from_files(const std::string& real_path, std::vector<Owner> owners);

// Calls the library's documented version function, in a child.
Release ask_release(const std::string& real_path, const Variables& variables);

Tool ask_tool(const std::string& path, const Variables& variables);
// Without running it. NVIDIA's tools hold their banner as plain text.
Tool read_tool(const std::string& path);

std::vector<Toolkit> find_toolkits(const Variables& variables);

}  // namespace gpuwhy::inventory
