// The script or notebook that the user named.
#pragma once

#include "formats/python/notebook.hpp"
#include "model/world.hpp"

namespace gpuwhy::inventory {

struct ProgramText {
  std::string shown_as;
  std::string path;
  std::string source;
  std::optional<Notebook> notebook;
};

Result<ProgramText> read_program(const std::string& given);

// Needs the interpreter's version, which in turn may depend on the notebook's kernel.
Program scan_program(const ProgramText& text, const Version& python,
                     std::vector<Unknown>& unknowns);

}  // namespace gpuwhy::inventory
