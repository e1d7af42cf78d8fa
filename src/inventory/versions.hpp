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

std::vector<Toolkit> find_toolkits(const Variables& variables);

// Asks the libcuda on the loader's path about itself and its GPUs, without waiting.
std::unique_ptr<system::Child> start_default_driver(const Variables& variables);
// Takes the answer of `early`, if that has asked the same file about the same GPUs.
Driver ask_driver(const std::string& real_path, const std::optional<std::string>& visible,
                  const Variables& variables, std::unique_ptr<system::Child>& early);
Driver parse_driver_answer(const system::HelperAnswer& answer);

}  // namespace gpuwhy::inventory
