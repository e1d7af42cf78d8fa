// The modules that a popular package of the same name installs, from scripts/catalogue/modules.py.
// A project may have one of that name too, so this says nothing of a module that may be its own.
#pragma once

#include <string>

namespace gpuwhy::popular_modules {

bool has_module(const std::string& module);

// Whether its latest release has an upper bound on torch, JAX or TensorFlow, so that an upgrade
// may replace the user's.
bool caps_framework(const std::string& module);

}  // namespace gpuwhy::popular_modules
