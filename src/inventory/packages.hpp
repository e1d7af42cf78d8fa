// The pip and conda packages of an environment.
#pragma once

#include "model/world.hpp"
#include "util/result.hpp"

namespace gpuwhy::inventory {

// Names and versions come from file names. Only the metadata of GPU packages is opened.
std::vector<Package> list_packages(const Interpreter& python, std::vector<Unknown>& unknowns);

Result<std::vector<std::string>> read_requirements(const Package& package);

}  // namespace gpuwhy::inventory
