// The records that the LD_AUDIT library of `trace` writes, and gpuwhy reads. A record is four
// fields that each end in a NUL: its kind, the process, a number and a text.
#pragma once

#include <array>

namespace gpuwhy::system {

// Names the file that records are appended to.
inline constexpr const char* kTraceVariable = "GPUWHY_TRACE";

enum class Record : char {
  program = 'P',     // The parent, and the path that was given to exec.
  executable = 'E',  // This and the next three follow it; those three only for Python and ptxas.
  directory = 'D',
  argument = 'A',
  variable = 'V',
  fork = 'F',    // The parent, and how many objects it had opened.
  sought = 'S',  // The object that asks, and the name.
  tried = 'T',   // An LA_SER_ flag, and a path.
  opened = 'O',  // The new object, counted from 0, and its path.
  closed = 'C'
};

// Only environment variables that start like this are recorded. The rest may hold secrets. The
// build writes the included file from the `variable_prefixes` of data/packages.
inline constexpr std::array kTracedVariables{
    "PATH=", "HOME=", "CC=", "LD_", "PYTHON", "VIRTUAL_ENV=", "CONDA_PREFIX=", "CUDA_",
#include "package_variables.inc"
};

}  // namespace gpuwhy::system
