// A framework's sources are never followed. Its start-up steps are in data/packages, or, where
// they are too intricate for that, in frameworks/.
#pragma once

#include <memory>

#include "packages/registry.hpp"
#include "replay/process.hpp"

namespace gpuwhy::replay {

class Framework {
 public:
  Framework(Process& process, const Module& module) : process_(process), module_(module) {}
  virtual ~Framework() = default;

  // Replays the import, and says what was imported.
  virtual FrameworkUse import() = 0;
  // The steps from there to the first result on the GPU.
  virtual void first_use() {}
  // What any real program needs soon after.
  virtual void later_use() {}
  // Whether calling this function, by its full dotted name, is such a first use.
  [[nodiscard]] virtual bool is_first_use(std::string_view /*function*/) const { return false; }

  // Whether packages hand this function the computed path of a library of theirs.
  [[nodiscard]] virtual bool loads_for_others(std::string_view /*function*/) const { return false; }
  // Loads what this top-level package would hand it.
  virtual void load_for(const std::string& /*package*/) {}

  // Whether the program's own code says that this framework is to leave the GPU to another.
  [[nodiscard]] virtual bool is_set_aside() { return false; }

 protected:
  Process& process() { return process_; }
  Explorer& explorer() { return process_.explorer(); }
  [[nodiscard]] const std::string& directory() const { return module_.directories.front(); }

  // The string assigned to `name` in a Python file; empty where there is none.
  std::string constant(const std::string& file, const std::string& name);
  // The package that holds this module, by the first of the names that is installed. May be null.
  const Package* package(std::initializer_list<std::string_view> wheel_names,
                         std::string_view conda_name);
  FrameworkUse describe_package(const Package* package);

  // Imports an extension module that the framework cannot do without.
  std::optional<ObjectId> require_extension(const std::string& dotted_name, OpenMode mode = {});
  // NumPy's core, which brings the C++ runtime and a BLAS with it.
  void import_numpy();

 private:
  Process& process_;
  const Module& module_;
};

std::unique_ptr<Framework> make_framework(Process& process, const Module& module,
                                          const registry::Entry& entry);

// A checkout named torch, or what an uninstall leaves behind, is no framework.
inline bool is_installed_package(const Module* module) {
  return module != nullptr && module->kind == Module::Kind::source && !module->directories.empty();
}

std::unique_ptr<Framework> make_jax(Process& process, const Module& module);
std::unique_ptr<Framework> make_torch(Process& process, const Module& module);
std::unique_ptr<Framework> make_tensorflow(Process& process, const Module& module);
std::unique_ptr<Framework> make_from_steps(Process& process, const Module& module,
                                           const registry::Entry& entry);

}  // namespace gpuwhy::replay
