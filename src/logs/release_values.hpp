// Values for a fix: the Pythons and the indexes for which a release is to be had.
#pragma once

#include "logs/log.hpp"

namespace gpuwhy::logs {

// By the wheels that an installer takes, a path, or else the least that an error shows.
std::optional<Version> python_of(const Log& log);

// From pip's list of the releases that it found in place of the `spec`.
void add_offer_values(const Log& log, Variables& values);

// For the `spec` and the `dist` among the values.
void add_release_values(const Log& log, Variables& values);

// For the `pin` among them. Old releases of a compiled package do not build for a later Python.
void add_last_python(const Log& log, Variables& values);

}  // namespace gpuwhy::logs
