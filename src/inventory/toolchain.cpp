#include "inventory/toolchain.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "formats/packaging/metadata.hpp"
#include "inventory/choose_python.hpp"
#include "inventory/deadline.hpp"
#include "inventory/versions.hpp"
#include "packages/builds.hpp"
#include "system/files.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::inventory {
namespace {

constexpr const char* kNvccFlags = "NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS";

std::string first_holding(const std::vector<std::string>& directories, const std::string& name) {
  for (const std::string& directory : directories) {
    if (std::string path = join_path(directory, name); system::is_file(path)) {
      return path;
    }
  }
  return "";
}

std::string text_of_first(const std::vector<std::string>& directories, const std::string& name) {
  return system::read_file(first_holding(directories, name)).value_or("");
}

// CC may be "ccache gcc -O2".
std::string program_in(const std::string& value) {
  const std::vector<std::string> parts = words(value);
  const std::string* program =
      find_where(parts, [](const std::string& each) { return !each.ends_with("ccache"); });
  return program != nullptr ? *program : "";
}

// The newest first, since g++-9 sorts after g++-12.
std::vector<std::string> compilers_on_path(const Variables& variables) {
  std::vector<std::string> found;
  for (const std::string& directory : words(value_of(variables, "PATH"), ":")) {
    for (const std::string& name : system::list_directory(directory, "g++")) {
      if (directory.starts_with('/') && (name == "g++" || parse_integer(after(name, "g++-")))) {
        found.push_back(join_path(directory, name));
      }
    }
  }
  std::ranges::stable_sort(found, std::greater(), [](const std::string& each) {
    return parse_integer(after(base_name(each), "-")).value_or(INT64_MAX);
  });
  return found;
}

std::optional<Version> first_glibc_refused(const std::string& math_functions) {
  for (const auto& [function, glibc] : embedded::pairs(builds::kData, "noexcept_functions")) {
    if (contains(math_functions, " " + function + "(double x);")) {
      return Version::parse(glibc);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string cache_directory(const Variables& variables) {
  const std::string own = value_of(variables, "XDG_CACHE_HOME");
  const std::string home = value_of(variables, "HOME");
  if (own.starts_with('/')) {
    return join_path(own, "gpuwhy");
  }
  return home.starts_with('/') ? join_path(home, ".cache/gpuwhy") : "";
}

std::vector<std::string> toolkit_directories(const std::string& root, const std::string& name) {
  std::vector<std::string> found;
  for (const char* inner : {"/targets/x86_64-linux/", "/targets/sbsa-linux/", "/"}) {
    if (std::string path = root + inner + name; system::is_directory(path)) {
      found.push_back(std::move(path));
    }
  }
  return found;
}

std::vector<std::string> ToolchainReader::in_flags(std::string_view names,
                                                   std::string_view option) const {
  std::vector<std::string> values;
  for (const std::string& name : words(names)) {
    const std::vector<std::string> flags = words(value_of(launch_, name), " =");
    for (size_t index = 0; index < flags.size(); ++index) {
      if (flags[index].starts_with(option)) {
        const bool is_apart = flags[index] == option && index + 1 < flags.size();
        values.push_back(is_apart ? flags[index + 1] : flags[index].substr(option.size()));
      }
    }
  }
  return values;
}

const Compiler& ToolchainReader::host_compiler(const std::string& name,
                                               const Variables& variables) {
  const std::string found = contains(name, "/") ? name : find_on_path(name, variables);
  const std::string path = found.empty() ? name : system::absolute_path(found);
  const auto [entry, is_new] = compilers_.try_emplace(path, Compiler{path});
  Compiler& compiler = entry->second;
  if (!is_new || found.empty() || !system::is_program(path)) {
    return compiler;
  }
  // The script may have set CC, so a program that is plainly no compiler is not run.
  const std::string_view file = base_name(path);
  compiler.withheld = project_.owns(path) ||
                      !(contains(file, "cc") || contains(file, "++") || contains(file, "clang"));
  const auto answer = [&](const std::vector<std::string>& command) {
    return compiler.withheld ? ""
                             : run_with_deadline(command, without_loader_hooks(launch_)).output;
  };
  const std::string macros =
      answer({path, "-E", "-dM", "-xc++", "-include", "features.h", "/dev/null"});
  const auto version = [&](const char* major, const char* minor) -> std::optional<Version> {
    const auto first = header_constant(macros, major);
    return first ? std::optional(Version{*first, header_constant(macros, minor).value_or(0)})
                 : std::nullopt;
  };
  compiler.version = version("__clang_major__", "__clang_minor__");
  compiler.is_clang = compiler.version.has_value();
  compiler.version = compiler.is_clang ? compiler.version : version("__GNUC__", "__GNUC_MINOR__");
  // A wrapper may give no more than a banner, such as "gcc (GCC) 12.2.0".
  if (!contains(macros, "#define")) {
    compiler.version = Version::parse(after(before(macros, "\n"), ") "));
  }
  compiler.glibc = version("__GLIBC__", "__GLIBC_MINOR__");
  return compiler;
}

const Compiler& ToolchainReader::nvcc(const std::string& path) {
  const auto [entry, is_new] = compilers_.try_emplace(path, Compiler{path});
  if (is_new && system::is_file(path)) {
    const Tool tool = project_.owns(path) ? read_tool(path) : ask_tool(path, launch_);
    entry->second.version = tool.version;
    entry->second.withheld = tool.withheld;
  }
  return entry->second;
}

void ToolchainReader::read_headers(const Variables& variables, Toolchain& toolchain) const {
  // A framework names only ROOT/include. nvcc knows its own as well, and the C++ compiler does not.
  std::vector<std::string> shared{toolchain.root + "/include"};
  append_to(shared, words(value_of(launch_, "CUDA_INC_PATH"), ":"));
  append_to(shared, words(value_of(variables, "CPATH"), ":"));
  append_to(shared, words(value_of(launch_, "CPLUS_INCLUDE_PATH"), ":"));
  append_to(shared, {"/usr/local/include", "/usr/include"});
  std::vector<std::string> of_cxx = shared;
  for (const char* option : {"-I", "-isystem"}) {
    append_to(of_cxx, in_flags("CFLAGS CPPFLAGS CXXFLAGS", option));
  }
  std::vector<std::string> of_nvcc = in_flags(kNvccFlags, "-I");
  of_nvcc.push_back(shared.front());
  for (const std::string& directory : toolkit_directories(
           parent_of(parent_of(system::real_path(toolchain.nvcc.path))), "include")) {
    append_to(of_nvcc, {directory, directory + "/cccl"});
  }
  append_to(of_nvcc, shared);

  const auto is_missing = [&](const std::string& name) {
    return first_holding(of_cxx, name).empty() || first_holding(of_nvcc, name).empty();
  };
  for (const char* name : {"cuda_runtime_api.h", "crt/host_config.h"}) {
    if (is_missing(name)) {
      toolchain.missing_parts.emplace_back(name);
    }
  }
  if (first_holding(of_nvcc, "thrust/complex.h").empty()) {
    toolchain.missing_parts.emplace_back("thrust/complex.h");
  }
  for (const auto& [name, package] : embedded::pairs(builds::kData, "library_headers")) {
    if (is_missing(name)) {
      toolchain.missing_headers.push_back(name);
    }
  }
  const std::string limits = text_of_first(of_nvcc, "crt/host_config.h");
  const bool is_strict = in_flags(kNvccFlags, "-allow-unsupported-compiler").empty() &&
                         in_flags(kNvccFlags, "--allow-unsupported-compiler").empty();
  // With that flag, each nvcc from 12.1 to 13.2 still fails in the next GCC's own headers.
  if (is_strict || toolchain.nvcc.version >= Version{12}) {
    toolchain.newest_gcc = Version::parse(after(limits, "gcc versions later than "));
  }
  if (is_strict) {
    const auto refused = Version::parse(after(limits, "clang version must be less than "));
    toolchain.newest_clang = refused ? std::optional(Version{refused->part(0) - 1}) : std::nullopt;
  }
  toolchain.glibc_below = first_glibc_refused(text_of_first(of_nvcc, "crt/math_functions.h"));
  const auto number =
      header_constant(text_of_first(of_nvcc, "cuda_runtime_api.h"), "CUDART_VERSION");
  if (number && from_cuda_number(*number) != toolchain.nvcc.version->first(2) &&
      contains(text_of_first(of_nvcc, "cuda/std/__cccl/cuda_toolkit.h"), "are incompatible")) {
    toolchain.refused_headers = from_cuda_number(*number);
  }
}

void ToolchainReader::find_parts(Toolchain& toolchain) const {
  const std::string& root = toolchain.root;
  std::vector<std::string> linked{system::is_directory(root + "/lib64") ? root + "/lib64"
                                                                        : root + "/lib"};
  append_to(linked, words(value_of(launch_, "LIBRARY_PATH"), ":"));
  append_to(linked, in_flags("LDFLAGS", "-L"));
  append_to(linked, world_.loader.default_directories);
  // conda's Python links with its own lib.
  linked.push_back(world_.python.base_prefix + "/lib");
  if (first_holding(linked, "libcudart.so").empty() &&
      first_holding(linked, "libcudart.a").empty()) {
    toolchain.missing_parts.emplace_back("libcudart.so");
  }
}

Toolchain ToolchainReader::read(const Variables& variables) {
  Toolchain toolchain;
  toolchain.root = system::absolute_path(
      toolkit_root(variables, [&] { return find_on_path("nvcc", variables); }));
  toolchain.nvcc = nvcc(toolchain.root + "/bin/nvcc");
  const std::string cxx = program_in(value_of(variables, "CXX"));
  toolchain.cxx = host_compiler(cxx.empty() ? "c++" : cxx, variables);
  // The last of these that is set counts.
  std::vector<std::string> hosts{"gcc", value_of(launch_, "NVCC_CCBIN")};
  append_to(hosts, in_flags("NVCC_PREPEND_FLAGS", "-ccbin"));
  hosts.push_back(program_in(value_of(variables, "CC")));
  append_to(hosts, in_flags("NVCC_APPEND_FLAGS", "-ccbin"));
  std::erase(hosts, "");
  toolchain.host = host_compiler(
      system::is_directory(hosts.back()) ? hosts.back() + "/gcc" : hosts.back(), variables);
  if (toolchain.nvcc.version) {
    read_headers(variables, toolchain);
    find_parts(toolchain);
  }
  const std::string include = world_.python.base_prefix + "/include";
  toolchain.lacks_python_headers = std::ranges::none_of(
      system::list_directory(include, "python" + world_.python.version.first(2).text()),
      [&](const std::string& name) { return system::is_file(include + "/" + name + "Python.h"); });
  toolchain.lacks_ninja = find_on_path("ninja", variables).empty();
  toolchain.other_compilers = compilers_on_path(variables);
  if (const std::string cache = cache_directory(launch_); !cache.empty()) {
    const std::string prefix = system::real_path(world_.python.prefix);
    toolchain.own_home =
        fmt::format("{}/homes/{}-{:08x}", cache, base_name(prefix),
                    crc32_z(0, reinterpret_cast<const Bytef*>(prefix.data()), prefix.size()));
    toolchain.has_own_home = system::is_directory(toolchain.own_home);
  }
  return toolchain;
}

}  // namespace gpuwhy::inventory
