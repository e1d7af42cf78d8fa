#include "replay/framework.hpp"

#include "util/text.hpp"

namespace gpuwhy::replay {

std::unique_ptr<Framework> make_framework(Process& process, const Module& module,
                                          const registry::Entry& entry) {
  static const Table<decltype(&make_jax)> in_code{
      {"jax", make_jax}, {"torch", make_torch}, {"tensorflow", make_tensorflow}};
  const auto found = in_code.find(entry.name);
  return found != in_code.end() ? found->second(process, module)
                                : make_from_steps(process, module, entry);
}

std::string Framework::constant(const std::string& file, const std::string& name) {
  for (const char* follows : {" =", ":"}) {
    if (const auto& literals = explorer().literals(file, name + follows); !literals.empty()) {
      return literals.front();
    }
  }
  return "";
}

const Package* Framework::package(std::initializer_list<std::string_view> wheel_names,
                                  std::string_view conda_name) {
  for (const std::string_view name : wheel_names) {
    if (const Package* found =
            process_.world().package_in(parent_of(directory()), name, conda_name)) {
      return found;
    }
  }
  return nullptr;
}

FrameworkUse Framework::describe_package(const Package* package) {
  FrameworkUse use;
  use.version = package != nullptr ? package->version : "";
  use.build = package != nullptr ? package->label() : std::string(base_name(directory()));
  use.from_conda = package != nullptr && package->conda;
  return use;
}

std::optional<ObjectId> Framework::require_extension(const std::string& dotted_name,
                                                     OpenMode mode) {
  const std::optional<Opened> opened = process_.import_extension(dotted_name, mode);
  if (opened && !*opened) {
    process_.require({.name = dotted_name, .symptom = "ImportError"}, *opened);
    process_.crash();
  }
  return opened && *opened ? std::optional(**opened) : std::nullopt;
}

void Framework::import_numpy() {
  for (const char* name : {"numpy._core._multiarray_umath", "numpy.core._multiarray_umath",
                           "numpy.linalg._umath_linalg"}) {
    static_cast<void>(process_.import_extension(name));
  }
}

}  // namespace gpuwhy::replay
