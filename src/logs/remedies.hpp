// The words of a fix, with the names and versions that the log gives.
//
// A message has a list of remedies, the most exact first. One is passed over if the log lacks a
// value that it names, if it starts with a setting that the log shows was made, or if it is for
// another system. After them come those of data/remedies.toml, and last the code's own advice.
#pragma once

#include "logs/log.hpp"

namespace gpuwhy::logs {

// Adds what follows from a `module`, a `caller`, a `dist` or a `spec` among the values.
void add_package_values(const Log& log, Variables& values);

// Moving one of these alone breaks the others.
bool is_tied_to_framework(const std::string& module);

// Whether a table has it as a project of PyPI.
bool is_known_distribution(const std::string& name);

// Whether others import it only because it is there, so that removing it may cure them.
bool is_imported_if_installed(const std::string& module);

// The packages in the log that are built on this one, and so must move with it, each after a space.
std::string companions_of(const Log& log, const std::string& distribution);

// Every value that a message or a remedy may name.
Variables values_for(const Log& log, const Match& match, const FrameworkUse& framework);

// Absent where a value is not known.
std::optional<std::string> filled(std::string_view text, const Variables& values);

std::string remedy_for(const Log& log, Code code, const std::vector<std::string>& remedies,
                       const Variables& values);

// For an incident that a rule judges: a command of the pattern's own, or from this list of
// data/remedies.toml, if one applies.
void add_remedy(const Log& log, const Match& match, std::string_view name, Incident& incident);

// The first match of this meaning whose `dist` is that package, or null.
const Match* line_on_package(const Log& log, std::string_view meaning, const std::string& name);

// The code's own, unless that takes root and the remedy starts with a step that does not.
FixKind kind_of_remedy(Code code, const std::string& remedy);

// A list of data/remedies.toml.
std::vector<std::string> remedies_named(std::string_view name);

}  // namespace gpuwhy::logs
