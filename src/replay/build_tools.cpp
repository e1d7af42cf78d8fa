#include "replay/checks.hpp"

#include <fmt/format.h>

#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// Empty where there is none. A name with a slash is a path already.
std::string find_program(Process& process, const std::string& name) {
  for (const std::string& directory :
       contains(name, "/") ? std::vector<std::string>{"."} : words(process.variable("PATH"), ":")) {
    std::string path =
        normal_path(join_path(process.world().working_directory, join_path(directory, name)));
    if (process.explorer().is_file(path)) {
      return path;
    }
  }
  return "";
}

// Triton reads `ldconfig -p`, and looks at LD_LIBRARY_PATH only if that names no driver.
bool triton_finds_driver(Process& process) {
  const auto holds_it = [&](const std::string& directory) {
    return process.explorer().is_file(directory + "/libcuda.so.1");
  };
  return !process.explorer().cached_libraries("libcuda.so.1").empty() ||
         std::ranges::any_of(words(process.variable("LD_LIBRARY_PATH"), ":"), holds_it);
}

std::string toolkit_for_extensions(Process& process) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (std::string directory = process.variable(name); !directory.empty()) {
      return directory;
    }
  }
  const std::string nvcc = find_program(process, "nvcc");
  return nvcc.empty() ? "/usr/local/cuda" : parent_of(parent_of(nvcc));
}

Fix toolkit_for(const Process& process, const Version& cuda) {
  const Toolkit* fitting = find_where(process.world().toolkits, [&](const Toolkit& each) {
    return each.version && each.version->part(0) == cuda.part(0);
  });
  // conda-forge's nvcc starts at CUDA 12.
  if (fitting == nullptr && cuda < Version{12}) {
    return Manual{"install NVIDIA's toolkit " + cuda.text() +
                  " under your home, and set CUDA_HOME to it"};
  }
  return fitting != nullptr ? SetVariable{"CUDA_HOME", fitting->path}
                            : from_conda_forge(process.world(), "cuda-nvcc=" + cuda.text(),
                                               "set CUDA_HOME to that directory");
}

// nvcc's own header states the newest GCC that it accepts.
void check_host_compiler(Process& process, const std::string& toolkit, const Version& nvcc) {
  const std::string chosen(before(process.variable("CC"), " "));
  const std::string compiler = find_program(process, chosen.empty() ? "gcc" : chosen);
  // The script may have set CC, so a program that is plainly no GCC is not run.
  const std::string_view name = base_name(compiler);
  if (!(name.ends_with("cc") || contains(name, "gcc") || contains(name, "++")) ||
      contains(name, "clang")) {
    return;
  }
  const auto version = process.explorer().tool(compiler).version;
  for (const char* inner :
       {"/include", "/targets/x86_64-linux/include", "/targets/sbsa-linux/include"}) {
    const std::string header = toolkit + inner + "/crt/host_config.h";
    const auto& limits = process.explorer().literals(header, "gcc versions later than ");
    const auto newest = limits.empty() ? std::nullopt : Version::parse(limits.front());
    if (version && newest && version->first(1) > *newest) {
      process.add_problem({.code = Code::toolkit_mismatch,
                           .subject = "gcc",
                           .message = fmt::format("nvcc {} accepts GCC up to {}, but will get {}",
                                                  nvcc.text(), newest->text(), version->text()),
                           .fixes = {from_conda_forge(process.world(), "gxx=" + newest->text(),
                                                      "put its bin first in PATH")
                                         .noting("then set CC and CXX to its compilers")},
                           .symptom = "unsupported GNU version",
                           .path = compiler});
      return;
    }
  }
}

}  // namespace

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
  if (chosen.empty()
          ? find_program(process, "gcc").empty() && find_program(process, "clang").empty()
          : find_program(process, chosen).empty()) {
    lacks("gcc",
          chosen.empty() ? "a C compiler" : "the C compiler \"" + chosen + "\" that CC names",
          from_conda_forge(process.world(), "gcc", "set CC to its bin/gcc")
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

void require_extension_tools(Process& process, const Version& cuda, Builds builds) {
  const bool certain = builds != Builds::maybe_cuda;
  const std::string toolkit = toolkit_for_extensions(process);
  const std::string nvcc = toolkit + "/bin/nvcc";

  const Tool tool = process.explorer().is_file(nvcc) ? process.explorer().tool(nvcc) : Tool();
  const std::optional<Version>& version = tool.version;
  if (!version && tool.withheld) {
    process.add_unknown(version_withheld(nvcc));
  } else if (!version) {
    // Its extensions may be plain C++, which needs no toolkit.
    process.add_problem(
        {.code = Code::compiler_missing,
         .subject = "nvcc",
         .message = certain ? process.module() + " needs nvcc while it runs, and finds none"
                            : "the program builds torch extensions, and there is no nvcc for those "
                              "with CUDA code",
         .fixes = {toolkit_for(process, cuda)},
         .symptom = "CUDA_HOME environment variable is not set",
         .fatal = certain});
  } else if (builds == Builds::nothing_but_asks_nvcc) {
    return;
  } else if (version->part(0) != cuda.part(0)) {
    process.add_problem(
        {.code = Code::toolkit_mismatch,
         .subject = "nvcc",
         .message =
             fmt::format("torch extensions will be built with nvcc {}, but torch is for CUDA {}",
                         version->text(), cuda.text()),
         .fixes = {toolkit_for(process, cuda)},
         .symptom = "mismatches the version that was used to compile",
         .path = nvcc});
  } else {
    check_host_compiler(process, toolkit, *version);
  }
}

}  // namespace gpuwhy::replay
