#include "logs/log.hpp"

#include "formats/packaging/metadata.hpp"
#include "packages/registry.hpp"

namespace gpuwhy::logs {

std::string top_module(std::string_view name) {
  for (const registry::Entry* entry :
       {registry::of_module(name), registry::of_wheel(normal_package_name(name)),
        registry::of_conda(name)}) {
    if (entry != nullptr) {
      return entry->name;
    }
  }
  return name.starts_with("nvidia") ? "" : std::string(name);
}

bool is_framework_or_backend(std::string_view module) {
  const registry::Entry* entry = registry::find(module);
  return entry != nullptr && (entry->is_framework() || entry->role == registry::Role::backend);
}

bool preallocates(std::string_view module) {
  const registry::Entry* entry = registry::find(module);
  return entry != nullptr && !entry->pool_grow.empty();
}

}  // namespace gpuwhy::logs
