// Which installer has put which package into an environment.
#pragma once

#include "packages/requirements.hpp"

namespace gpuwhy::repair {

// The environment's site-packages, or the user's own where that is where the frameworks are.
std::string install_site(const World& world);
// The wheel of this name in that directory, unless conda put it there.
const Package* installed_wheel(const World& world, std::string_view name);

const Package* conda_package(const World& world, std::string_view name);
// conda's name for a wheel.
std::string conda_name_of(std::string_view wheel);
// conda's package for this framework, where that is what the environment imports and the catalogue
// knows it.
const Package* conda_framework(const World& world, std::string_view framework);

// Takes one of conda's packages out of `world`. Gives the names under which pip knew it.
std::vector<std::string> forget_conda_package(World& world, const std::string& name);

}  // namespace gpuwhy::repair
