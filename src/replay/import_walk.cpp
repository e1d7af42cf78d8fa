#include "replay/import_walk.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/checks.hpp"
#include "replay/distributions.hpp"
#include "replay/gpu_packages.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using python::Reach;
using python::Statement;
using Origin = SearchEntry::Origin;

// Python's own limit on recursion stops a chain well before this.
constexpr size_t kLongestChain = 300;

std::string top_level_of(std::string_view name) { return std::string(before(name, ".")); }

std::string parent_package(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

bool is_extension(const Module* module) {
  return module != nullptr && module->kind == Module::Kind::extension;
}

std::string absolute_name(const std::string& name, std::string package) {
  const size_t dots = std::min(name.find_first_not_of('.'), name.size());
  if (dots == 0) {
    return name;
  }
  for (size_t level = 1; level < dots; ++level) {
    package = parent_package(package);
  }
  return package.empty() || dots == name.size() ? package : package + "." + name.substr(dots);
}

}  // namespace

ImportWalk::ImportWalk(Process& process, bool uncertain_too)
    : process_(process),
      hook_(process),
      real_imports_(process),
      preloads_(process),
      uncertain_too_(uncertain_too) {
  process_.import_companion = [this](const std::string& name, bool used) {
    import_companion(name, used);
  };
}

Location ImportWalk::location_of(const Frame& frame, int line) const {
  if (!frame.is_main) {
    return {frame.file, line};
  }
  const Program& program = *process_.world().program;
  Location location{program.shown_as, line};
  for (const Program::Cell& cell : program.cells) {
    if (cell.first_line <= line) {
      location = {program.shown_as, line - cell.first_line + 1, cell.number};
    }
  }
  return location;
}

void ImportWalk::run_program(const Program& program) {
  if (process_.variable("PYTHONSAFEPATH").empty()) {
    process_.modules().prepend(parent_of(program.path));
  }
  run(program.code, {.file = program.path,
                     .package = "",
                     .top_level = program.shown_as,
                     .own_code = true,
                     .is_main = true});
}

bool ImportWalk::import_named(const std::string& module) {
  imported_directly_.insert(top_level_of(module));
  real_imports_.note_import({module});
  process_.hints().used.insert(module);
  import_module(module, {.own_code = true, .trail = ImportTrail().then({{}, module})});
  return process_.modules().find(top_level_of(module)) != nullptr;
}

bool ImportWalk::runs_now(const Statement& statement, const Frame& frame) {
  if (statement.kind == Statement::Kind::load_library && !statement.value) {
    for (Started& started : started_) {
      if (started.framework->loads_for_others(statement.name)) {
        process_.attribute_to(frame.top_level, frame.trail.chain(), Phase::import);
        started.framework->load_for(frame.top_level);
      }
    }
  }
  const bool edits_path = statement.kind == Statement::Kind::prepend_path ||
                          statement.kind == Statement::Kind::append_path;
  if (edits_path &&
      (statement.reach > Reach::conditional || !evaluate(process_, statement.value))) {
    path_is_unknown_ = path_is_unknown_ || frame.own_code;
    process_.hints().edit_path.insert(frame.top_level);
  }
  // The condition on an edit of sys.path is nearly always that the entry is not there yet.
  if (statement.reach == Reach::always || (edits_path && statement.reach == Reach::conditional)) {
    return true;
  }
  if (statement.kind != Statement::Kind::import) {
    if (statement.kind == Statement::Kind::load_library) {
      preloads_.note_load(frame.top_level, frame.file, statement.name);
    } else if (frame.own_code && !edits_path && registry::variable_matters(statement.name)) {
      process_.add_unknown(
          {"whether " + describe(location_of(frame, statement.line)) + " changes " + statement.name,
           "that line may never run, so it was left out"});
    }
    return false;
  }
  process_.outcome().met_uncertain_imports = true;
  if (uncertain_too_ && statement.reach != Reach::conditional) {
    // A library's "if is_torch_array(x): import torch" brings in nothing new.
    if (frame.own_code || statement.reach == Reach::in_function) {
      deferred_.emplace_back(&statement, frame);
    }
    return false;
  }
  return uncertain_too_;
}

bool ImportWalk::run(const python::Code& code, const Frame& frame) {
  asks_for_cuda_ = asks_for_cuda_ || (frame.own_code && code.asks_for_cuda);
  if (frame.own_code && frame.trail.is_certain()) {
    process_.hints().mentioned.insert(code.notable_names.begin(), code.notable_names.end());
  }
  if (code.problem && frame.own_code) {
    process_.add_unknown({"what " + describe(location_of(frame, code.problem->line)) + " imports",
                          code.problem->what, true});
  }
  std::set<int> failed_tries;
  for (const Statement& statement : code.statements) {
    const bool skipped = (statement.main_only && !frame.is_main) ||
                         failed_tries.contains(statement.tried_in) ||
                         (statement.handles != 0 && !failed_tries.contains(statement.handles));
    if (skipped || !runs_now(statement, frame)) {
      continue;
    }
    if (statement.kind != Statement::Kind::import) {
      apply(statement, frame);
    } else if (run_import(statement, frame)) {
      continue;
    } else if (statement.tried_in != 0) {
      failed_tries.insert(statement.tried_in);
    } else if (frame.guarded && statement.reach == Reach::always) {
      return false;
    }
  }
  if (code.is_lazy) {
    lazy_files_.insert(frame.file);
  }
  return true;
}

void ImportWalk::note_own_import(const std::string& name, const Statement& statement,
                                 const Frame& frame) {
  if (statement.name.empty()) {
    const std::string place = "a computed name at " + describe(location_of(frame, statement.line));
    if (computed_.insert(place).second) {
      process_.outcome().unresolved_imports.push_back(place);
    }
  } else if (!name.empty()) {
    imported_directly_.insert(top_level_of(name));
    note_use(name, statement.names);
    if (!frame.guarded && statement.tried_in == 0 && !uncertain_too_) {
      real_imports_.note_import({name, statement.names, location_of(frame, statement.line)});
    }
  }
}

bool ImportWalk::run_import(const Statement& statement, const Frame& frame) {
  const std::string name = absolute_name(statement.name, frame.package);
  if (frame.own_code) {
    note_own_import(name, statement, frame);
  }
  if (name.empty()) {
    return true;
  }
  if (!statement.name.starts_with('.')) {
    preloads_.note_import(frame.top_level, top_level_of(name));
  }
  const auto done = executed_.find(name);
  const bool has_run = done != executed_.end();
  if (has_run && statement.names.empty()) {
    return done->second;
  }
  Importer importer{frame.top_level, frame.guarded || statement.tried_in != 0, frame.own_code};
  const auto reach_for = [&](const std::string& module) {
    importer.trail =
        frame.trail.then({location_of(frame, statement.line), module, statement.reach});
  };
  if (has_run && before(name, ".") == frame.top_level) {
    if (!done->second) {
      return false;
    }
  } else {
    reach_for(name);
    if (process_.modules().find(top_level_of(name)) == nullptr) {
      if (!importer.guarded && importer.trail.is_certain()) {
        note_missing(top_level_of(name), importer);
      }
      return false;
    }
    if (!import_module(name, importer)) {
      return false;
    }
  }
  const Module* module =
      has_run || executed_.contains(name) ? process_.modules().find(name) : nullptr;
  if (module == nullptr || module->root.origin == Origin::standard_library) {
    return true;
  }
  // Any of the names may be a submodule, or lazy.
  const bool is_lazy = lazy_files_.contains(module->file);
  return std::ranges::all_of(statement.names, [&](const std::string& member) {
    if (!is_lazy && !process_.modules().may_hold(*module, member)) {
      return true;
    }
    reach_for(name + "." + member);
    return import_member(name, member, importer);
  });
}

void ImportWalk::note_use(const std::string& module, const std::vector<std::string>& members) {
  if (registry::find(top_level_of(module)) != nullptr) {
    process_.hints().used.insert(module);
    for (const std::string& member : members) {
      process_.hints().used.insert(module + "." + member);
    }
  }
}

void ImportWalk::note_missing(const std::string& name, const Importer& importer) {
  // More would only bury the first.
  constexpr size_t kMostReported = 5;
  const bool is_judged = process_.world().knows_whole_programs && !path_is_unknown_;
  const bool is_framework = registry::started_by(name) != nullptr;
  if (!missing_.insert(name).second) {
    return;
  }
  if (importer.own_code || (is_framework && is_judged && !importer.trail.is_lazy())) {
    process_.outcome().unresolved_imports.push_back(name);
  }
  if (is_judged && !is_framework && missing_.size() <= kMostReported) {
    process_.attribute_to(importer.top_level, importer.trail.chain(), Phase::import);
    check_missing(process_,
                  {name, importer.own_code ? "" : importer.top_level, importer.trail.is_lazy()});
  }
}

void ImportWalk::note_package(const std::string& name, const Module& module, bool is_needed) {
  ImportedPackage& package = packages_[top_level_of(name)];
  package.is_needed = package.is_needed || is_needed;
  if (!module.directories.empty()) {
    add_once(package.places, module.directories.front());
  } else if (module.kind == Module::Kind::extension) {
    add_once(package.places, contains(name, ".") ? parent_of(module.file) : module.file);
  }
}

bool ImportWalk::import_member(const std::string& name, const std::string& member,
                               const Importer& importer) {
  const Module* module = executed_.contains(name) ? process_.modules().find(name) : nullptr;
  if (module == nullptr || !lazy_files_.contains(module->file) ||
      importer.trail.size() >= kLongestChain) {
    return import_module(name + "." + member, importer);
  }
  const std::vector<std::string>& origin = process_.explorer().lazy_origin(module->file, member);
  const std::string source =
      origin.size() == 2
          ? absolute_name(origin[0], module->directories.empty() ? parent_package(name) : name)
          : name;
  if (source == name) {
    return import_module(name + "." + (origin.size() == 2 ? origin[1] : member), importer);
  }
  const Importer lazy{
      top_level_of(name), importer.guarded, false,
      importer.trail.then({importer.trail.chain().back().location, source}).lazily()};
  return import_module(source, lazy) && import_member(source, origin[1], lazy);
}

// "vllm.LLM(...)" asks for a lazy name just as "from vllm import LLM" does.
void ImportWalk::import_lazy_attributes(const Statement& call, const Frame& frame) {
  const std::string name = absolute_name(call.name, frame.package);
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    const std::string owner = name.substr(0, dot);
    const Module* module = executed_.contains(owner) ? process_.modules().find(owner) : nullptr;
    if (module == nullptr) {
      return;
    }
    if (lazy_files_.contains(module->file)) {
      const std::string member(before(std::string_view(name).substr(dot + 1), "."));
      import_member(owner, member,
                    {frame.top_level, frame.guarded || call.tried_in != 0, frame.own_code,
                     frame.trail.then({location_of(frame, call.line), owner + "." + member})});
    }
  }
}

bool ImportWalk::import_module(const std::string& name, const Importer& importer) {
  bool is_in_namespace = true;
  for (size_t end = 0; end != std::string::npos && importer.trail.size() < kLongestChain;) {
    end = name.find('.', end + 1);
    const std::string prefix = name.substr(0, end);
    const Module* module = process_.modules().find(prefix);
    if (module == nullptr) {
      break;
    }
    if (const registry::Entry* entry = registry::started_by(prefix);
        entry != nullptr && is_installed_package(module) &&
        process_.world().can_start(entry->name)) {
      import_framework(*entry, importer);
      break;
    }
    if (is_in_namespace && module->kind != Module::Kind::namespace_package &&
        module->root.origin != Origin::standard_library) {
      is_in_namespace = false;
      note_package(prefix, *module, !importer.guarded);
    }
    const auto [state, first_time] = executed_.try_emplace(prefix, true);
    if (first_time) {
      hook_.before_import(prefix);
      check_shadowing(process_, prefix, *module);
      process_.hints().imported.insert(top_level_of(prefix));
      state->second = execute(prefix, *module, importer);
    }
    if (!state->second || module->root.origin == Origin::standard_library) {
      return state->second;
    }
  }
  return true;
}

bool ImportWalk::execute(const std::string& name, const Module& module, const Importer& importer) {
  // The standard library's sources lead only to its own extensions: ssl to _ssl, and so on.
  if (module.root.origin == Origin::standard_library) {
    process_.attribute_to(name, importer.trail.chain(), Phase::import);
    static_cast<void>(
        process_.import_extension(module.kind == Module::Kind::extension ? name : "_" + name));
    return true;
  }
  if (module.kind == Module::Kind::extension) {
    return load_extension(name, importer);
  }
  if (module.kind != Module::Kind::source) {
    return true;
  }
  const bool own_code = module.root.origin != Origin::site &&
                        module.root.origin != Origin::user_site &&
                        !contains(module.file, "-packages/");
  if (!own_code && !importer.guarded && !module.directories.empty() && !contains(name, ".")) {
    process_.attribute_to(name, importer.trail.chain(), Phase::import);
    check_abi(process_, name, module.directories.front());
  }
  const python::Code& code = process_.explorer().module(module.file);
  // Such a package puts its own directory first, to import the extension of its name from there.
  const auto imports_itself = [&](const Statement& each) {
    return each.kind == Statement::Kind::import && each.name == name &&
           each.reach == Reach::in_function;
  };
  if (!module.directories.empty() && !contains(name, ".") &&
      process_.world().knows_whole_programs &&
      std::ranges::any_of(code.statements, imports_itself) &&
      is_extension(process_.modules().find(name + "." + name)) &&
      !import_module(name + "." + name, importer)) {
    return false;
  }
  return run(code, {module.file, module.directories.empty() ? parent_package(name) : name,
                    top_level_of(name), own_code, false, importer.guarded, importer.trail});
}

bool ImportWalk::load_extension(const std::string& name, const Importer& importer) {
  process_.attribute_to(top_level_of(name), importer.trail.chain(), Phase::import);
  const Opened opened =
      preloads_.with_help(top_level_of(name), [&] { return *process_.import_extension(name); });
  if (opened && !importer.guarded) {
    check_abi(process_, top_level_of(name), process_.real_path(*opened));
  }
  if (opened && std::ranges::any_of(
                    started_, [](const Started& each) { return each.entry.has_extensions; })) {
    if (process_.note_kernels(*opened) && !importer.guarded) {
      packages_[top_level_of(name)].needs_kernels = true;
    }
  }
  // A package that hides the failure of its torch extension still loses what that provides.
  if (opened || (importer.guarded && registry::of_symbol(opened.error().detail) == nullptr)) {
    return opened.has_value();
  }
  const bool certain = importer.trail.is_certain();
  // An optional feature that would fail for reasons that have nothing to do with CUDA is no news.
  if (certain || tables::family_of(opened.error().lookup.name) != nullptr) {
    const bool may_help_itself = importer.guarded || preloads_.loads_its_own(top_level_of(name)) ||
                                 preloads_.loads_its_own(importer.top_level);
    process_.require({.name = name,
                      .confidence = may_help_itself ? Confidence::possible : Confidence::certain,
                      .symptom = "ImportError"},
                     opened);
    if (certain && !may_help_itself) {
      process_.crash();
    }
  }
  return false;
}

void ImportWalk::apply(const Statement& statement, const Frame& frame) {
  if (frame.own_code) {
    real_imports_.note_edit(statement);
  }
  const auto own_line = [&] {
    return frame.own_code ? std::optional(location_of(frame, statement.line)) : std::nullopt;
  };
  switch (statement.kind) {
    case Statement::Kind::prepend_path:
    case Statement::Kind::append_path: edit_path(process_, statement, own_line()); break;
    case Statement::Kind::load_library:
      if (const auto name = evaluate(process_, statement.value)) {
        ImportChain chain = frame.trail.chain();
        chain.push_back({location_of(frame, statement.line), *name});
        process_.attribute_to(frame.top_level, chain, Phase::import);
        static_cast<void>(process_.open_with_ctypes(*name, {.global = statement.global}));
        opens_driver_ |=
            frame.own_code && !frame.guarded && statement.tried_in == 0 && *name == "libcuda.so.1";
      } else {
        preloads_.note_load(frame.top_level, frame.file, statement.name);
      }
      break;
    case Statement::Kind::call:
      if (frame.own_code) {
        note_use(statement.name, {});
        packages_[top_level_of(statement.name)].is_called_for_gpu |=
            python::names_gpu(statement.name);
      }
      if (statement.tried_in == 0 && !frame.guarded && frame.trail.is_certain()) {
        check_removed(process_, statement.name, frame.top_level,
                      [&] { return frame.trail.chain(); });
      }
      import_lazy_attributes(statement, frame);
      for (Started& started : started_) {
        if (started.framework->is_first_use(statement.name)) {
          use(started);
        }
      }
      break;
    default: edit_variable(process_, statement, own_line());
  }
}

void ImportWalk::finish() {
  // Fixed now, or each package imported by a function would open up its own functions in turn.
  const std::set<std::string> direct = imported_directly_;
  for (; !deferred_.empty(); deferred_.pop_front()) {
    const auto& [statement, frame] = deferred_.front();
    if ((frame.own_code || direct.contains(frame.top_level)) && statement->handles == 0) {
      run_import(*statement, frame);
    }
  }
  use_frameworks();
  std::set<std::string> needed;
  for (auto& [name, package] : packages_) {
    package.is_direct = imported_directly_.contains(name);
    if (package.is_needed) {
      needed.insert(name);
    }
  }
  std::ranges::transform(process_.outcome().frameworks, std::inserter(needed, needed.end()),
                         &FrameworkUse::name);
  judge_by_files(process_, preloads_, packages_, asks_for_cuda_);
  if (opens_driver_ && process_.world().knows_whole_programs) {
    process_.attribute_to("the program", {}, Phase::first_use);
    process_.start_driver(Loader::kProgram);
  }
  if (!uncertain_too_ && process_.world().knows_whole_programs) {
    check_requirements(process_, needed);
  }
}

}  // namespace gpuwhy::replay
