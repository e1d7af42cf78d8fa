// Where an exception was raised, and during what, from the calls that its traceback lists.
#pragma once

#include "logs/log.hpp"

namespace gpuwhy::logs {

struct Origin {
  // The innermost call that is not the standard library's.
  enum class Place { unseen, program, dependency };
  Place place = Place::unseen;
  bool in_build = false;   // Of a package, or in the installer itself.
  bool in_import = false;  // Of a dependency.
  bool crosses_packages = false;
  bool is_deliberate = false;   // By a `raise` statement, and not by compiled code.
  bool starts_program = false;  // It was raised where subprocess starts another program.
  bool loads_data = false;      // Inside a DataLoader.
  std::string package{};        // The top-level module of that call, if it is a dependency's.
  std::string file{};           // Of that call.
  std::string standard_file{};  // Of the last call, if that is the standard library's.
  std::string imported{};       // The dependency whose module was running its top level.
  std::string condition{};      // Of the `assert` that raised it.
  std::string called_by{};  // The dependency that called back into the program, if that raised it.

  // As `where` spells them in data/readings.
  [[nodiscard]] std::vector<std::string> names() const;
};

Origin origin_of(const Log& log, const Match& exception);

// exception_values.cpp. `line` is the exception's type and text.
void add_exception_values(const Log& log, const std::string& line, const Origin& origin,
                          Variables& values);

// The files of its traceback, the outermost first, with slashes on Windows too.
std::vector<std::string> files_before(const Log& log, const Match& exception);

// The top-level module that a file belongs to. Empty for one of the program's own.
std::string dependency_of(std::string_view path);

// Whether an installer or a build tool reports a failure near this.
bool is_near_build(const Log& log, const Match& match);

}  // namespace gpuwhy::logs
