// Predicts a build of a CUDA extension, and finds a toolchain that would do for it.
#pragma once

#include "replay/process.hpp"

namespace gpuwhy::replay {

// What torch.utils.cpp_extension asks of a build. `gpus` are those in sight or assumed.
BuildNeeds extension_needs(Explorer& explorer, const FrameworkUse& framework,
                           const Variables& variables, const std::vector<Gpu>& gpus,
                           bool is_by_setuptools);

// Whether the framework's C++ interface has the strings of C++11, as the names of wheels tell it.
bool has_new_abi(Explorer& explorer, const FrameworkUse& framework);

// Of a recording that lacks the toolchain, only the releases of nvcc and GCC are known.
Build predict_build(Explorer& explorer, const Variables& variables, BuildNeeds needs);

// For a program that compiles: a setup.py, or one that does so while it runs.
void require_build(Process& process, const FrameworkUse& framework, BuildNeeds::Kind kind);

// For one that lacks a C compiler. Empty where gpuwhy cannot supply one.
std::vector<Fix> ways_to_c_compiler(Process& process);

}  // namespace gpuwhy::replay
