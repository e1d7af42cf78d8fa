// Fixes that several rules give.
#pragma once

#include "packages/registry.hpp"
#include "rules/unmet.hpp"

namespace gpuwhy::rules {

// Installs the libraries that the framework needs, with this environment's kind of package.
void advise_install(const Unmet& unmet, Finding& finding);
// Suggests a current release of the framework, or a newer Python where that is what holds it back.
void advise_current_release(const World& world, const std::string& framework, Finding& finding);
// Takes away the LD_PRELOAD or LD_LIBRARY_PATH entry that supplied a file. False if none did.
bool advise_dropping_entry(const World& world, const Lookup& lookup, Finding& finding);
// For a library that was found through LD_PRELOAD or LD_LIBRARY_PATH.
DropPathEntry dropping(const World& world, const std::string& name, const Place& place);
Fix reinstall(const Release& release, const std::string& path);
// The framework must be one that has a memory pool.
Fix growing_pool(const std::string& framework);

// The build for this CUDA major of a package that is judged by its files, where its data file or
// its distribution's name tells one.
std::optional<Fix> other_build(const World& world, const FrameworkUse& framework, int cuda);

// For a library that is not NVIDIA's. False where data/providers.toml does not have it.
bool advise_system_library(const Unmet& unmet, Finding& finding);

}  // namespace gpuwhy::rules
