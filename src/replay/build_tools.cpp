#include "replay/checks.hpp"

#include "replay/builds.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// Triton reads `ldconfig -p`, and looks at LD_LIBRARY_PATH only if that names no driver.
bool triton_finds_driver(Process& process) {
  const auto holds_it = [&](const std::string& directory) {
    return process.explorer().is_file(directory + "/libcuda.so.1");
  };
  return !process.explorer().cached_libraries("libcuda.so.1").empty() ||
         std::ranges::any_of(words(process.variable("LD_LIBRARY_PATH"), ":"), holds_it);
}

}  // namespace

std::string find_program(Explorer& explorer, const Variables& variables, const std::string& name) {
  for (const std::string& directory : contains(name, "/")
                                          ? std::vector<std::string>{"."}
                                          : words(value_of(variables, "PATH"), ":")) {
    std::string path =
        normal_path(join_path(explorer.world().working_directory, join_path(directory, name)));
    if (explorer.is_file(path)) {
      return path;
    }
  }
  return "";
}

void require_triton_tools(Process& process, bool certain) {
  const auto lacks = [&](const std::string& subject, const std::string& what, const Fix& fix,
                         const char* symptom) {
    process.add_problem({.code = Code::compiler_missing,
                         .subject = subject,
                         .message = "Triton needs " + what + " to start a kernel, and finds none",
                         .fixes = {fix},
                         .symptom = symptom,
                         .fatal = certain});
  };
  // Triton runs CC as one word, so "ccache gcc" is no compiler to it.
  const std::string chosen = process.variable("CC");
  const auto is_absent = [&](const std::string& name) {
    return find_program(process.explorer(), process.variables(), name).empty();
  };
  if (chosen.empty() ? is_absent("gcc") && is_absent("clang") : is_absent(chosen)) {
    const std::vector<Fix> own = ways_to_c_compiler(process);
    lacks("gcc",
          chosen.empty() ? "a C compiler" : "the C compiler \"" + chosen + "\" that CC names",
          !own.empty() ? own.front()
                       : from_conda_forge(process.world(), "gcc", "set CC to its bin/gcc")
                             .noting("any other C compiler that CC names will do"),
          "Failed to find C compiler");
  }
  const Interpreter& python = process.world().python;
  const std::string include = python.base_prefix + "/include";
  const auto has_header = [&](const std::string& name) {
    return process.explorer().is_file(include + "/" + name + "Python.h");
  };
  if (std::ranges::none_of(
          process.explorer().listing(include, "python" + python.version.first(2).text()),
          has_header)) {
    lacks("Python.h", "Python.h",
          Manual{"use a Python that has its headers, such as uv's or conda's"},
          "Python.h: No such file or directory");
  }
  if (!process.variable("TRITON_LIBCUDA_PATH").empty()) {
    return;
  }
  const auto& driver = process.outcome().driver;
  const Fix named = driver && driver->load
                        ? Fix(SetVariable{"TRITON_LIBCUDA_PATH", parent_of(driver->load->path)})
                        : Manual{"set TRITON_LIBCUDA_PATH to the directory of libcuda.so.1"};
  if (!process.explorer().is_file("/sbin/ldconfig")) {
    lacks("ldconfig", "/sbin/ldconfig", named, "No such file or directory: '/sbin/ldconfig'");
  } else if (driver && driver->load && !triton_finds_driver(process)) {
    lacks("libcuda.so.1", "a driver in ld.so.cache or on LD_LIBRARY_PATH", named,
          "libcuda.so cannot found");
  }
}

}  // namespace gpuwhy::replay
