#include "model/world_json.hpp"

#include <nlohmann/json.hpp>

#include "formats/text.hpp"

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<Value>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
  }
};

#define FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

namespace gpuwhy {
namespace python {

FIELDS(Piece, text, is_variable)
FIELDS(Statement, kind, line, name, names, value, global, reach, main_only, tried_in, handles)
FIELDS(SyntaxProblem, line, what)
FIELDS(Code, statements, asks_for_cuda, problem, notable_names)

}  // namespace python

inline void to_json(nlohmann::json& out, const Version& version) { out = version.text(); }
inline void from_json(const nlohmann::json& in, Version& version) {
  version = Version::parse(in.get<std::string>()).value_or(Version());
}

FIELDS(VersionNeed, file, versions)
FIELDS(ElfSummary, machine, executable, binds_now, refuses_dlopen, skips_default_folders,
       interpreter, soname, needed, rpath, runpath, version_needs, version_definitions)
FIELDS(GpuTarget, number, reach, ptx)
FIELDS(GpuCodeGroup, targets, count)
FIELDS(Holder, id, bytes)
FIELDS(Gpu, name, capability, total_bytes, free_bytes, drives_display, mode, holders)
FIELDS(Driver, path, version, cuda, init_status, mishap, gpus, mig_mode, assumed)
FIELDS(Machine, login_node, wsl, container, nvidia_card, nvswitch, closed_device, kernel_module,
       assumed)
FIELDS(Unknown, what, why, decisive)
FIELDS(SearchEntry, path, origin)
FIELDS(Interpreter, path, chosen_because, executable, version, prefix, base_prefix, kind,
       search_path, editable_modules, extension_suffixes, builtin_modules,
       inactive_project_environment)
FIELDS(LoaderSetup, machine, default_folders, subfolders, lib_token, platform_token, preloads)
FIELDS(Package, name, version, conda, build, location, metadata, installer, requirements)
FIELDS(Toolkit, path, version)
FIELDS(Program::Cell, first_line, number)
FIELDS(Program, path, shown_as, code, cells)
FIELDS(Library, real_path, identity, elf, damage, forbidden)
FIELDS(Owner, name, version, conda, intact)
FIELDS(Release, version, origin, owners, mishap)
FIELDS(UnresolvedSymbol, name, version, only_called)
FIELDS(Binding, providers, unresolved, scope)
FIELDS(Tool, executable, version, mishap)
FIELDS(Facts, files, listings, cached_libraries, libraries, bindings, releases, asked_releases,
       gpu_code, mentions, modules, literals, tools, drivers)
FIELDS(World, python, variables, working_directory, loader, machine, packages, toolkits, program,
       unknowns, facts)

std::string serialise(const World& world) {
  return nlohmann::json(world).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Result<World> deserialise(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<World>();
  } catch (const nlohmann::json::exception& error) {
    return failure(std::string(after(error.what(), "] ")));
  }
}

}  // namespace gpuwhy
