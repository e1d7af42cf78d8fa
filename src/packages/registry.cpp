#include "packages/registry.hpp"

#include <cstdlib>
#include <stdexcept>

#include "formats/packaging/metadata.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::registry {
namespace {

using namespace toml_nodes;

std::map<Version, Version> version_table(Node node) {
  std::map<Version, Version> found;
  for (const auto& [key, value] : members(node)) {
    found[Version::parse(key).value()] = version(value);
  }
  return found;
}

OnPypi read_pypi(Node node, const std::string& module) {
  OnPypi pypi;
  pypi.name = node["name"].value_or(normal_package_name(module));
  pypi.variants = texts(node["variants"]);
  pypi.parts = texts(node["parts"]);
  pypi.core = node["core"].value_or(pypi.name);
  if (node["cuda_in"]) {
    pypi.cuda_in =
        node["cuda_in"] == "extra" ? OnPypi::CudaIn::extra : OnPypi::CudaIn::requirements;
  }
  for (const Node extra : elements(node["extras"])) {
    pypi.extras.push_back(
        {text(extra["name"]), releases(extra), extra["needs_index"].value_or(false)});
  }
  pypi.series = node["series"].value_or(pypi.series);
  pypi.kernels = text(node["kernels"]);
  pypi.index = text(node["index"]);
  pypi.gpu_build = text(node["gpu_build"]);
  for (const auto& [major, requirement] : members(node["for_cuda"])) {
    pypi.for_cuda[std::stoi(major)] = text(requirement);
  }
  pypi.current_from = Version::parse(text(node["current_from"]));
  pypi.current = text(node["current"]);
  pypi.last_for_python = version_table(node["last_for_python"]);
  return pypi;
}

Step read_step(Node node) {
  // In the order of Step::Verb.
  static const std::vector<std::string> verbs = words(
      "only_one_of cuda_from_file cuda_from_requirement cuda_from_links cuda_from_mention "
      "import import_numpy extension caller search open preload_wheels load load_for_cuda "
      "driver cudnn triton_tools extension_tools load_any needs_module egl vulkan leave_gpu");
  const auto* verb = find_where(verbs, [&](const std::string& each) { return bool{node[each]}; });
  if (verb == nullptr) {
    const toml::source_region& where = node.node()->source();
    throw std::invalid_argument(*where.path + ":" + std::to_string(where.begin.line) +
                                ": unknown step");
  }
  const Node value = node[*verb];
  return {.verb = static_cast<Step::Verb>(verb - verbs.data()),
          .values = value.is_array() ? texts(value) : std::vector{text(value)},
          .releases = releases(node),
          .if_set = text(node["if_set"]),
          .if_mentioned = text(node["if_mentioned"]),
          .if_used = texts(node["if_used"]),
          .unless_module = text(node["unless_module"]),
          .symptom = text(node["symptom"]),
          .only_for = text(node["only_for"]),
          .file = text(node["file"]),
          .after = text(node["after"]),
          .variable = text(node["variable"]),
          .install = texts(node["install"]),
          .if_gpu_build = node["if_gpu_build"].value_or(false),
          .optional = node["optional"].value_or(false),
          .global = node["global"].value_or(false),
          .nearest = node["nearest"].value_or(false),
          .tells_cuda = node["tells_cuda"].value_or(false)};
}

std::vector<Step> read_steps(Node node) {
  std::vector<Step> steps;
  std::ranges::transform(elements(node), std::back_inserter(steps), read_step);
  return steps;
}

Entry read_entry(const std::string& module, Node file) {
  static const Table<Role> roles{{"framework", Role::framework},
                                 {"backend", Role::backend},
                                 {"companion", Role::companion},
                                 {"dependency", Role::dependency}};
  Entry entry;
  entry.name = module;
  entry.other_modules = texts(file["other_modules"]);
  entry.title = file["title"].value_or(module);
  entry.role = roles.at(file["role"].value_or(std::string("framework")));
  entry.order = file["order"].value_or(std::numeric_limits<int>::max());
  entry.newest = Version::parse(text(file["newest"]));
  entry.companion_of = text(file["companion_of"]);
  entry.leads = file["leads"].value_or(false);
  entry.often_idle = file["often_idle"].value_or(false);
  entry.has_extensions = file["has_extensions"].value_or(false);
  entry.takes_cuda_device = file["takes_cuda_device"].value_or(false);
  entry.needs_gpu = file["needs_gpu"].value_or(false);
  entry.wants_gpu_if = text(file["wants_gpu_if"]);
  entry.enforces = texts(file["enforces"]);
  entry.library_directory = text(file["library_directory"]);
  entry.architectures_variable = text(file["architectures_variable"]);
  entry.starts_at = file["starts_at"].value_or(module);
  entry.replaces = text(file["replaces"]);
  entry.at_import = read_steps(file["at_import"]);
  entry.at_first_use = read_steps(file["at_first_use"]);
  entry.later = read_steps(file["later"]);
  entry.variable_prefixes = texts(file["variable_prefixes"]);
  entry.variables = texts(file["variables"]);
  entry.symbols = texts(file["symbols"]);
  for (const auto& [major, mark] : members(file["abi_marks"])) {
    entry.abi_marks[std::stoi(major)] = text(mark);
  }
  for (const auto& [release, names] : members(file["removed"])) {
    for (const std::string& name : texts(names)) {
      entry.removed[name] = Version::parse(release).value();
    }
  }
  for (const auto& [code, symptom] : members(file["symptoms"])) {
    entry.symptoms[code] = text(symptom);
  }
  entry.pool_fraction = text(file["pool"]["fraction"]);
  entry.pool_grow = texts(file["pool"]["grow"]);
  entry.pypi = read_pypi(file["pypi"], module);
  const Node conda = file["conda"];
  entry.conda = {text(conda["name"]),
                 conda["core"].value_or(conda["name"].value_or(entry.pypi.name)),
                 texts(conda["aliases"]),
                 texts(conda["metapackages"]),
                 texts(conda["parts"]),
                 texts(conda["foreign"]),
                 Version::parse(text(conda["own_channel_below"]))};
  for (const Node behaviour : elements(file["behaviour"])) {
    entry.behaviours[text(behaviour["name"])] = releases(behaviour);
  }
  for (const Node build : elements(file["build"])) {
    entry.builds.push_back({releases(build),
                            version(build["cuda"]),
                            version(build["cudnn"]),
                            build["mislabelled"].value_or(false),
                            {}});
    for (const auto& [key, value] : members(build["libraries"])) {
      entry.builds.back().libraries[key] = version(value);
    }
  }
  entry.xla_like = version_table(file["xla_like"]);
  entry.old_cuda = version_table(file["old_cuda"]);
  std::ranges::transform(elements(file["breaks_at"]), std::back_inserter(entry.breaks_at), version);
  for (const Node each : elements(file["outgrown"])) {
    entry.outgrown.push_back(
        {version(each["below"]), text(each["package"]), version(each["from"]), text(each["what"])});
  }
  return entry;
}

std::vector<Entry> read_entries() {
  std::vector<Entry> found;
  for (const embedded::File& file : embedded::files_in("data/packages")) {
    const toml::table table = data_table(file.path);
    Entry entry = read_entry(std::string(before(base_name(file.path), ".toml")), Node(&table));
    // The switch shows what the replay makes of a package that has no file.
    if (std::getenv("GPUWHY_FILES_ONLY") == nullptr ||
        (entry.at_import.empty() && (entry.is_framework() || entry.role == Role::dependency))) {
      found.insert(std::ranges::upper_bound(found, entry.order, {}, &Entry::order),
                   std::move(entry));
    }
  }
  return found;
}

bool matches_any(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const std::string& each) {
    return each.ends_with('*') ? name.starts_with(before(each, "*")) : name == each;
  });
}

}  // namespace

bool Entry::is_wheel(std::string_view wheel) const {
  return wheel == pypi.name || matches_any(pypi.variants, wheel);
}

bool Entry::has_part(std::string_view wheel) const { return matches_any(pypi.parts, wheel); }

std::optional<Version> Entry::last_for(const Version& python) const {
  const auto found = pypi.last_for_python.find(python.first(2));
  return found != pypi.last_for_python.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Version> Entry::held_back_at(const Version& python) const {
  const auto last = last_for(python);
  return last && last < pypi.current_from ? last : std::nullopt;
}

const OfficialBuild* Entry::official_build(const Version& release, const Version& cuda) const {
  return find_where(builds, [&](const OfficialBuild& build) {
    return build.releases.admits(release) && build.cuda.first(cuda.size()) == cuda;
  });
}

const std::vector<Entry>& entries() {
  static const std::vector<Entry> all = read_entries();
  return all;
}

const Entry* find(std::string_view module) {
  return find_where(entries(), [&](const Entry& each) { return each.name == module; });
}

const Entry* of_module(std::string_view module) {
  return find_where(entries(), [&](const Entry& each) {
    return each.name == module || matches_any(each.other_modules, module);
  });
}

std::vector<std::reference_wrapper<const Entry>> with_start_up() {
  std::vector<std::reference_wrapper<const Entry>> found;
  std::ranges::copy_if(entries(), std::back_inserter(found), &Entry::has_start_up);
  return found;
}

const Entry* started_by(std::string_view module) {
  return find_where(entries(), [&](const Entry& each) {
    return each.starts_at == module && each.has_start_up();
  });
}

const Entry* of_wheel(std::string_view wheel) {
  return find_where(
      entries(), [&](const Entry& each) { return each.is_wheel(wheel) || each.has_part(wheel); });
}

const Entry* of_conda(std::string_view package) {
  return find_where(entries(), [&](const Entry& each) {
    return !package.empty() && (each.conda.name == package || has(each.conda.aliases, package));
  });
}

const Entry* of_symbol(std::string_view symbol) {
  // A nested name starts with N, and a member function's with its qualifiers, such as const or &.
  // A global name starts with its length, and the nested names after it are only its arguments'.
  const size_t letters = symbol.find_first_not_of("0123456789", 2);
  const bool is_global = letters > 2 && letters != std::string_view::npos;
  std::string_view name = is_global ? symbol.substr(letters) : after(symbol, "N");
  name.remove_prefix(is_global ? 0 : std::min(name.find_first_not_of("rVKRO"), name.size()));
  return find_where(entries(), [&](const Entry& each) {
    return symbol.starts_with("_Z") &&
           std::ranges::any_of(each.symbols,
                               [&](const std::string& start) { return name.starts_with(start); });
  });
}

const Entry* framework_in(std::string_view wheel) {
  return find_where(entries(),
                    [&](const Entry& each) { return each.is_framework() && each.is_wheel(wheel); });
}

const Entry* framework_in_conda(std::string_view package) {
  const Entry* entry = of_conda(package);
  return entry != nullptr && entry->is_framework() ? entry : nullptr;
}

std::string wheel_name_of(std::string_view conda_package) {
  const Entry* entry = of_conda(conda_package);
  const bool is_renamed = entry != nullptr && entry->conda.name == conda_package &&
                          !entry->is_wheel(conda_package) && !entry->has_part(conda_package);
  return is_renamed ? entry->pypi.core : normal_package_name(conda_package);
}

std::string for_cuda(const std::string& name, int major) {
  return replaced(name, "{cuda}", std::to_string(major));
}

std::string symptom(std::string_view module, Code code) {
  const Entry* entry = find(module);
  return entry != nullptr ? value_of(entry->symptoms, name_of(code)) : "";
}

bool behaves(std::string_view name, const Version& release) {
  return find(before(name, "."))->behaviours.at(std::string(after(name, "."))).admits(release);
}

bool variable_matters(std::string_view name) {
  constexpr std::array kNames{
      "PATH",           "LD_LIBRARY_PATH",        "LD_PRELOAD",     "LD_BIND_NOW", "PYTHONPATH",
      "PYTHONSAFEPATH", "CONDA_PREFIX",           "VIRTUAL_ENV",    "CC",          "CONDA_EXE",
      "MAMBA_EXE",      "UV_PROJECT_ENVIRONMENT", "GLIBC_TUNABLES", "CXX",         "CPATH"};
  return has(kNames, name) || name.starts_with("CUDA_") ||
         std::ranges::any_of(entries(), [&](const Entry& each) {
           return has(each.variables, name) ||
                  std::ranges::any_of(each.variable_prefixes, [&](const std::string& start) {
                    return name.starts_with(start);
                  });
         });
}

}  // namespace gpuwhy::registry
