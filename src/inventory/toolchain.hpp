// Looks at the toolkit and the compilers that a build would be given.
#pragma once

#include <map>

#include "inventory/project.hpp"
#include "model/world.hpp"

namespace gpuwhy::inventory {

// Where gpuwhy keeps toolkits and built wheels. Empty for a user without a home.
std::string cache_directory(const Variables& variables);

// Those of a toolkit's directories with this name that exist. conda's are under targets/.
std::vector<std::string> toolkit_directories(const std::string& root, const std::string& name);

class ToolchainReader {
 public:
  // `launch` has the flags, which a World does not keep.
  ToolchainReader(const World& world, const Project& project, const Variables& launch)
      : world_(world), project_(project), launch_(launch) {}

  Toolchain read(const Variables& variables);

 private:
  const Compiler& host_compiler(const std::string& name, const Variables& variables);
  const Compiler& nvcc(const std::string& path);
  [[nodiscard]] std::vector<std::string> in_flags(std::string_view names,
                                                  std::string_view option) const;
  void read_headers(const Variables& variables, Toolchain& toolchain) const;
  void find_parts(Toolchain& toolchain) const;

  const World& world_;
  const Project& project_;
  const Variables& launch_;
  std::map<std::string, Compiler> compilers_;
};

}  // namespace gpuwhy::inventory
