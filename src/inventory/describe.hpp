// Describes the parts of a World that every replay needs: the interpreter, its loader, its
// packages, the program and the machine.
#pragma once

#include <functional>

#include "formats/python/notebook.hpp"
#include "inventory/choose_python.hpp"
#include "model/world.hpp"
#include "util/result.hpp"

namespace gpuwhy::inventory {

// What describe_python.py prints: the values for each name.
using PythonAnswers = std::map<std::string, std::vector<std::string>>;
PythonAnswers parse_python_answers(std::string_view output);

struct PthFile {
  std::vector<std::string> directories;
  std::vector<std::string> finders;  // The modules of setuptools' editable installs.
  std::vector<std::string> sites;    // For site.addsitedir, as under `uv run --with`.
  bool has_other_hooks = false;
};

PthFile parse_pth(const std::string& bytes);

struct ProgramText;

// Asks an interpreter about itself, then works out sys.path as its site module would.
// `script`, unless null, is compiled but not run: a syntax error in it is a failure.
// `while_waiting` is called once, while the interpreter starts.
Result<Interpreter> describe_interpreter(const PythonChoice& choice, const ProgramText* script,
                                         const Variables& variables, const Variables& for_children,
                                         std::vector<Unknown>& unknowns,
                                         const std::function<void()>& while_waiting);

// Asks the dynamic loader of `executable` which directories it searches.
Result<LoaderSetup> describe_loader(const std::string& executable, const Variables& variables);

inline constexpr const char* kUsualCache = "/etc/ld.so.cache";

// Reads the output of LD_DEBUG=libs that this asks for.
void parse_ld_debug(const std::string& trace, LoaderSetup& setup);

// pip's and conda's, with names and versions from file names. Only GPU packages' metadata is
// opened.
std::vector<Package> list_packages(const Interpreter& python, std::vector<Unknown>& unknowns);

Result<std::vector<std::string>> read_requirements(const Package& package);

// The script or notebook that the user named.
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

Machine describe_machine(const Variables& variables);

// From --gpu and --driver. Absent where both are empty.
Result<std::optional<Driver>> assume_hardware(const std::string& gpu, const std::string& driver);

}  // namespace gpuwhy::inventory
