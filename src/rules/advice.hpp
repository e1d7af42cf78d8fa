// Fixes, in words, that several rules give.
#pragma once

#include "rules/unmet.hpp"

namespace gpuwhy::rules {

// Installs the libraries that the framework needs, with this environment's kind of package.
void advise_install(const Unmet& unmet, Finding& finding);

bool python_holds_jax_back(const World& world);
// Says so where the Python is what holds JAX back, or else suggests a newer JAX.
void advise_newer_jax(const World& world, const FrameworkUse* framework, Finding& finding);

// Takes away the LD_PRELOAD or LD_LIBRARY_PATH entry that supplied a file. False if none did.
bool advise_dropping_entry(const World& world, const Lookup& lookup, Finding& finding);

// Advice has each requirement in double quotes.
std::vector<std::string> quoted_in(const std::string& advice);

// `rest` ends the summary: choices, which a repair that names the build leaves out.
Fix another_build_of(const std::string& package, const std::string& idea,
                     const std::string& rest = "");
Fix put_first(const World& world, const std::string& variable, const std::string& directory);
Fix reinstall(const Release& release, const std::string& path);

}  // namespace gpuwhy::rules
