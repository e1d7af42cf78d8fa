// Turns a cell of IPython into plain Python that imports the same, line for line.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/python/tokens.hpp"

namespace gpuwhy {

struct NotebookCell {
  int number = 0;  // From 1, counting cells of every kind.
  // A magic whose imports the cell does not show stands here as the import of a computed name.
  std::string python{};
  std::map<int, std::string> scripts{};             // What %run names, by line.
  std::vector<python::SyntaxProblem> unfollowed{};  // Lines that may run Python out of sight.
};

NotebookCell read_cell(int number, const std::string& source);

}  // namespace gpuwhy
