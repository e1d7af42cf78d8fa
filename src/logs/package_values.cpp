// What the registry, the tables and the rest of the log say of a package that an error names.
#include <cstring>

#include "formats/packaging/metadata.hpp"
#include "logs/release_values.hpp"
#include "logs/remedies.hpp"
#include "packages/popular_modules.hpp"
#include "packages/registry.hpp"
#include "packages/wheel_pythons.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::logs {
namespace {

// Empty where no table has it: a project of the module's name on PyPI may be someone else's.
std::string known_provider(const std::string& module) {
  static const auto renamed = embedded::pairs("data/providers.toml", "modules");
  static const auto same_name = embedded::list("data/providers.toml", "same_name");
  static const auto build_tools = embedded::pairs("data/builds.toml", "more_build_tools");
  for (const auto* table : {&renamed, &build_tools}) {
    if (const auto* row =
            find_where(*table, [&](const auto& each) { return each.first == module; })) {
      return words(row->second).front();
    }
  }
  // An error about metadata has the distribution's name.
  const registry::Entry* wheel = registry::of_wheel(normal_package_name(module));
  if (wheel != nullptr && wheel->pypi.name == normal_package_name(module)) {
    return wheel->pypi.name;
  }
  if (const registry::Entry* entry = registry::of_module(module)) {
    return registry::for_cuda(entry->pypi.name, 12);
  }
  return has(same_name, module) ? normal_package_name(module) : "";
}

// For a module that is known to be installed. Only a guess where no table has it.
std::string distribution_of(const std::string& module) {
  const std::string known = known_provider(module);
  return known.empty() ? normal_package_name(module) : requirement_name(known);
}

bool is_built_on_torch(const std::string& distribution) {
  static const auto extensions = embedded::list("data/providers.toml", "built_on_torch");
  return has(extensions, distribution);
}

void add_module_values(const Log& log, Variables& values) {
  std::string top(before(values.at("module"), "."));
  // A message in words gives the title, such as SentencePiece.
  if (!values.contains("installed_at") && known_provider(top).empty() &&
      !contains(value_of(values, "text"), "'" + top) && !known_provider(lowered(top)).empty()) {
    top = lowered(top);
  }
  values["top"] = top;
  if (const std::string provider = known_provider(top); !provider.empty()) {
    values["provider"] = provider;
    const registry::Entry* entry = registry::of_wheel(requirement_name(provider));
    entry = entry != nullptr ? entry : registry::of_module(top);
    if (is_built_on_torch(provider) ||
        (entry != nullptr && entry->role != registry::Role::dependency)) {
      values["gpu_provider"] = provider;
    }
  } else if (popular_modules::has_module(top)) {
    values["popular_provider"] = normal_package_name(top);
  }
  static const auto namespaces = embedded::list("data/providers.toml", "namespaces");
  if (!has(namespaces, top)) {
    values["is_plain_package"] = "";
  }
  if (!has(namespaces, top) && (values.contains("provider") || values.contains("installed_at") ||
                                has(log.packages(), top_module(top)))) {
    values["owner"] = distribution_of(top);
    if (values.contains("provider") && !is_tied_to_framework(top)) {
      values["free_owner"] = values["owner"];
    }
  }
  if (line_on_package(log, "installed", distribution_of(top)) != nullptr) {
    values["was_installed"] = "";
  }
}

// For the installed package that raised the error.
void add_importer_values(const std::string& caller, Variables& values) {
  const std::string importer = values["importer"] = distribution_of(caller);
  const bool is_owner = importer == value_of(values, "owner");
  if (!is_owner) {
    values["other_caller"] = caller;
  }
  const bool misses_own_part =
      !values.contains("unseen_caller") && value_of(values, "module").starts_with(caller + ".");
  if (misses_own_part) {
    values["own_part"] = "";
  }
  const bool is_listed = !known_provider(caller).empty();
  if (!is_listed && !popular_modules::has_module(caller)) {
    return;
  }
  values["known_importer"] = importer;
  // Where the advised provider is the CPU's build, as for Faiss, it would take the GPU away.
  if (const registry::Entry* entry = registry::of_module(caller);
      is_listed && !importer.ends_with("-cpu") && (entry == nullptr || !entry->is_main())) {
    values["extension"] = importer;
  }
  if (values.contains("owner") && !is_owner) {
    values["other_importer"] = importer;
  }
  // Of the other packages, some have their parts in further distributions.
  if (is_listed && misses_own_part) {
    values["damaged"] = importer;
  }
  if (!is_tied_to_framework(caller) && !is_owner && !is_built_on_torch(importer) &&
      (is_listed || !popular_modules::caps_framework(caller))) {
    values["free_importer"] = importer;
  }
}

// For a header that a compiler misses, or a package that CMake does.
void add_system_packages(Variables& values) {
  static const auto headers = embedded::pairs("data/providers.toml", "headers");
  static const auto of_cmake = embedded::pairs("data/providers.toml", "cmake_packages");
  const std::string wanted = lowered(value_of(values, "wanted"));
  const auto* row =
      wanted.empty() ? find_where(headers,
                                  [&](const auto& each) {
                                    return value_of(values, "header").starts_with(each.first);
                                  })
                     : find_where(of_cmake, [&](const auto& each) { return each.first == wanted; });
  if (row != nullptr) {
    values["conda_package"] = before(row->second, " ");
    values["debian_package"] = after(row->second, " ");
  }
}

// From a message that gives a package's title and its bounds.
void add_stated_pin(Variables& values) {
  const std::string named = replaced(lowered(value_of(values, "named")), "-", "_");
  const std::string known = known_provider(
      named == "pytorch" ? "torch" : replaced(named, "flash_attention", "flash_attn"));
  if (!known.empty()) {
    values["pin"] = requirement_name(known) +
                    (values.contains("range") ? values.at("range") : ">=" + values.at("least"));
  }
}

void add_pin_values(const Log& log, Variables& values) {
  // Messages give a package's title. On PyPI, pytorch is only a placeholder.
  std::string pin = replaced(lowered(values.at("pin")), " ", "");
  if (requirement_name(pin) == "pytorch") {
    pin.erase(0, std::strlen("py"));
  }
  const std::string pinned = requirement_name(pin);
  // In "requires CUDA version >= 12", the word before the sign is no package.
  static const auto no_packages = embedded::list("data/providers.toml", "no_packages");
  if (has(no_packages, pinned)) {
    values.erase("pin");
    return;
  }
  values["pin"] = pin;
  add_last_python(log, values);
  values["companions"] = companions_of(log, pinned);
  if (is_imported_if_installed(replaced(pinned, "-", "_")) && contains(pin, ">")) {
    values["optional_package"] = pinned;
  }
  const registry::Entry* entry = registry::of_wheel(pinned);
  const bool is_extension = is_built_on_torch(pinned);
  if (!is_extension && (entry == nullptr || entry->role == registry::Role::dependency)) {
    values["free_pin"] = pin;
    if (values.contains("is_pin_of_table") && contains(pin, "<") &&
        value_of(values, "importer") != pinned) {
      values["is_older_pin"] = "";
    }
  } else if (is_extension || (!entry->is_main() && entry->companion_of.empty())) {
    values["gpu_pin"] = pin;
  } else if (!entry->companion_of.empty()) {
    values["is_" + entry->companion_of + "_companion"] = "";
  } else if (contains(pin, "<") && values.contains("known_importer") &&
             values["known_importer"] != pinned) {
    values["outdated_importer"] = values["known_importer"];
  }
}

}  // namespace

bool is_tied_to_framework(const std::string& module) {
  const registry::Entry* entry = registry::of_module(module);
  return entry != nullptr && (entry->role != registry::Role::dependency || module == "numpy");
}

bool is_known_distribution(const std::string& name) {
  const std::string module = replaced(name, "-", "_");
  return !known_provider(module).empty() || popular_modules::has_module(module) ||
         !wheel_pythons::minors_for(Requirement::parse(name).value_or(Requirement())).empty();
}

bool is_imported_if_installed(const std::string& module) {
  static const auto modules = embedded::list("data/providers.toml", "imported_if_installed");
  return has(modules, module);
}

const Match* line_on_package(const Log& log, std::string_view meaning, const std::string& name) {
  const auto* found = find_where(log.all(meaning), [&](const Match* each) {
    return normal_package_name(each->text("dist")) == normal_package_name(name);
  });
  return found != nullptr ? *found : nullptr;
}

std::string companions_of(const Log& log, const std::string& distribution) {
  std::string names;
  for (const registry::Entry& entry : registry::entries()) {
    const bool is_named = has(log.packages(), entry.name) || release_of(log, entry.name) != nullptr;
    if (is_named && entry.companion_of == distribution) {
      names += " " + entry.pypi.name;
    }
  }
  return names;
}

void add_package_values(const Log& log, Variables& values) {
  if (values.contains("asked_for")) {
    values.try_emplace("module", replaced(values.at("asked_for"), "-", "_"));
  }
  if (values.contains("module")) {
    add_module_values(log, values);
  }
  if (const std::string caller = value_of(values, "caller");
      !caller.empty() && caller != "transformers_modules") {
    add_importer_values(caller, values);
  }
  if (values.contains("spec")) {
    values.try_emplace("dist", requirement_name(values.at("spec")));
    add_release_values(log, values);
  }
  if (values.contains("least") || values.contains("range")) {
    add_stated_pin(values);
  }
  static const auto elsewhere = embedded::pairs("data/providers.toml", "elsewhere");
  const std::string name = value_of(values, values.contains("spec") ? "dist" : "top");
  for (const auto& [names, way] : elsewhere) {
    if (has(words(names), normal_package_name(name))) {
      values["elsewhere"] = way;
    }
    if (has(words(names), value_of(values, "importer"))) {
      values["importer_elsewhere"] = way;
    }
  }
  if (values.contains("pin")) {
    add_pin_values(log, values);
  }
  const std::string built = normal_package_name(value_of(values, "from_index"));
  if (const registry::Entry* entry = registry::of_wheel(built);
      is_built_on_torch(built) || (entry != nullptr && entry->companion_of == "torch")) {
    values["builds_on_torch"] = "";
  }
  add_system_packages(values);
  if (values.contains("python_tag")) {
    values["wheel_python"] = "3." + values.at("python_tag");
  }
}

}  // namespace gpuwhy::logs
