// Checks that several packages share: of compilers, of pins on a framework, and of hidden copies.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// Triton compiles a small C extension before its first kernel. `certain` says whether the program
// is known to get that far.
void require_triton_tools(Process& process, bool certain);

// Empty where there is none. A name with a slash is a path already.
std::string find_program(Explorer& explorer, const Variables& variables, const std::string& name);

// Rendering without a window takes the loader of that interface, and a file that names NVIDIA's
// library to it.
void require_egl(Process& process);
// `own_file` is a vendor file that the package falls back on, if it has one.
void require_vulkan(Process& process, const std::string& own_file);

// "==2.4.1" and ">=2.4,<2.5" both give 2.4. A wider range is no pin, and often works beyond its
// end.
std::optional<Version> pinned_series(const std::string& requirement);

// Finds packages that are pinned to another release of it. Their extensions are judged by their
// symbols too, but most releases check more than those.
void check_dependents(Process& process, const std::string& framework, const Version& release,
                      const std::string& label);

// Finds a call, certain to be made at this place, of a function that its framework has dropped.
void check_removed(Process& process, const std::string& function, const std::string& caller,
                   const std::function<ImportChain()>& chain);

// Finds an extension module that was compiled for an earlier major of NumPy, or the like. `path` is
// its file, or the directory of a package that may load it by hand.
void check_abi(Process& process, const std::string& module, const std::string& path);

// Adds a problem where the framework `name` is imported from elsewhere than the environment's own
// copy, or where pip has written over conda's. Does nothing for any other module.
void check_shadowing(Process& process, const std::string& name, const Module& module);

}  // namespace gpuwhy::replay
