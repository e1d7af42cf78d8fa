// Reads a project's directory for `plan` and `setup`.
#pragma once

#include "cli/options.hpp"
#include "recipe/solver.hpp"
#include "recipe/summary.hpp"
#include "repair/forecast.hpp"

namespace gpuwhy::cli {

struct OpenProject {
  std::string directory;  // Absolute.
  recipe::ProjectFiles files;
  recipe::Recipe recipe;
};

// Whether `plan` is to read it as a project, and not as one file of requirements.
bool names_project(const std::string& input);
// `input` is its directory, or the one file in it to follow.
Result<OpenProject> open_project(const std::string& input, const Options& options,
                                 const std::string& cpu, const Variables& variables);

// The environment that `setup` would make. Without a solver, from the catalogue alone.
recipe::Summary summarise(OpenProject& project, repair::Target target, recipe::Solver* solver,
                          const Options& options);
// With those of the flags that it shares with `plan`.
std::vector<std::string> setup_command(const Options& options);

// Those that the directories among them name, as options.
std::vector<std::string> indexes_of_projects(const std::vector<std::string>& inputs);

}  // namespace gpuwhy::cli
