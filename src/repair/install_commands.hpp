// The commands with which an environment's own installer makes a change of packages.
#pragma once

#include "formats/shell/command_line.hpp"
#include "repair/installed_simulator.hpp"

namespace gpuwhy::repair {

// A project whose next sync would undo a change that its manifest does not know of.
struct Project {
  std::string manager;  // "uv", "pixi" or "poetry".
  std::string directory;
};

struct Installation {
  std::vector<Action> steps;
  std::string note{};                // What the commands leave to the user.
  std::optional<Project> project{};  // Set where the commands edit its manifest.
};

// `explorer` sees the environment as it is now.
Installation installation_for(Explorer& explorer, const Trial& trial);

// "uv pip install --python P" or "P -m pip install", whichever this environment is kept with.
CommandLine wheel_installer(Explorer& explorer);

// Those that change the environment itself, even where it is a project's.
std::vector<Action> environment_steps(Explorer& explorer, const Trial& trial);

// Gives a command to each step that is only advice, where there is one that would do it.
void add_commands(Explorer& explorer, Fix& advice);

}  // namespace gpuwhy::repair
