#include "replay/import_walk.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/checks.hpp"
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
    : process_(process), hook_(process), real_imports_(process), uncertain_too_(uncertain_too) {
  process_.import_companion = [this](const std::string& name, bool used) {
    import_companion(name, used);
  };
}

void ImportWalk::import_companion(const std::string& name, bool used) {
  const Module* module = process_.modules().find(name);
  if (!is_installed_package(module) || !executed_.try_emplace(name, true).second) {
    return;
  }
  const Started& importer = started_.back();
  ImportChain chain = importer.chain;
  chain.push_back({{process_.modules().find(importer.entry.name)->file, 1}, name});
  start_framework(*registry::find(name), chain);
  started_.back().bystander = !used;
  process_.attribute_to(importer.entry.name, importer.chain, Phase::import);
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
  // The condition on an edit of sys.path is nearly always that the entry is not there yet.
  if (statement.reach == Reach::always || (edits_path && statement.reach == Reach::conditional)) {
    return true;
  }
  if (statement.kind != Statement::Kind::import) {
    if (statement.kind == Statement::Kind::load_library) {
      load_their_own_.insert(frame.top_level);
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

bool ImportWalk::run_import(const Statement& statement, const Frame& frame) {
  if (statement.name.empty()) {
    if (frame.own_code) {
      add_once(process_.outcome().unresolved_imports,
               "a computed name at " + describe(location_of(frame, statement.line)));
    }
    return true;
  }
  const std::string name = absolute_name(statement.name, frame.package);
  if (name.empty()) {
    return true;
  }
  if (frame.own_code) {
    imported_directly_.insert(top_level_of(name));
    if (!frame.guarded && statement.tried_in == 0 && !uncertain_too_) {
      real_imports_.note_import({name, statement.names, location_of(frame, statement.line)});
    }
  }
  if (const auto done = executed_.find(name); done != executed_.end() && statement.names.empty()) {
    return done->second;
  }
  Importer importer{frame.top_level, frame.guarded || statement.tried_in != 0, frame.own_code};
  const auto reach_for = [&](const std::string& module) {
    importer.trail =
        frame.trail.then({location_of(frame, statement.line), module, statement.reach});
  };
  reach_for(name);
  if (process_.modules().find(top_level_of(name)) == nullptr) {
    if (frame.own_code && !importer.guarded && importer.trail.is_certain()) {
      add_once(process_.outcome().unresolved_imports, top_level_of(name));
    }
    return false;
  }
  // Any of the names may be a submodule, or lazy.
  return import_module(name, importer) &&
         std::ranges::all_of(statement.names, [&](const std::string& member) {
           reach_for(name + "." + member);
           return import_member(name, member, importer);
         });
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
  const Importer lazy{top_level_of(name), importer.guarded, false,
                      importer.trail.then({importer.trail.chain().back().location, source})};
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

void ImportWalk::import_framework(const registry::Entry& entry, const Importer& importer) {
  // Libraries import the GPU part of a CPU package just in case, or to ask whether there is a GPU.
  if (entry.starts_at != entry.name && !importer.own_code) {
    return;
  }
  const registry::Entry* successor =
      find_where(registry::entries(), [&](const registry::Entry& each) {
        return each.replaces == entry.name &&
               is_installed_package(process_.modules().find(each.name));
      });
  const registry::Entry& chosen = successor != nullptr ? *successor : entry;
  if (executed_.try_emplace(chosen.starts_at, true).second) {
    ImportChain chain = importer.trail.chain();
    chain.back().module = entry.starts_at;
    start_framework(chosen, chain);
  }
  for (Started& started : started_) {
    started.bystander = started.bystander && &started.entry != &chosen;
  }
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
  return run(process_.explorer().module(module.file),
             {module.file, module.directories.empty() ? parent_package(name) : name,
              top_level_of(name), own_code, false, importer.guarded, importer.trail});
}

bool ImportWalk::load_extension(const std::string& name, const Importer& importer) {
  process_.attribute_to(top_level_of(name), importer.trail.chain(), Phase::import);
  const Opened opened = *process_.import_extension(name);
  if (opened && !importer.guarded) {
    check_abi(process_, top_level_of(name), process_.real_path(*opened));
  }
  if (opened && std::ranges::any_of(
                    started_, [](const Started& each) { return each.entry.has_extensions; })) {
    process_.note_kernels(*opened);
  }
  // A package that hides the failure of its torch extension still loses what that provides.
  if (opened || (importer.guarded && registry::of_symbol(opened.error().detail) == nullptr)) {
    return opened.has_value();
  }
  const bool certain = importer.trail.is_certain();
  // An optional feature that would fail for reasons that have nothing to do with CUDA is no news.
  if (certain || tables::family_of(opened.error().lookup.name) != nullptr) {
    const bool may_help_itself = importer.guarded || load_their_own_.contains(top_level_of(name)) ||
                                 load_their_own_.contains(importer.top_level);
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
      } else {
        load_their_own_.insert(frame.top_level);
      }
      break;
    case Statement::Kind::call:
      if (frame.own_code && python::names_gpu(statement.name)) {
        called_for_gpu_.insert(top_level_of(statement.name));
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

void ImportWalk::start_framework(const registry::Entry& entry, const ImportChain& chain) {
  const Module& module = *process_.modules().find(entry.name);
  Started& started =
      started_.emplace_back(Started{entry, make_framework(process_, module, entry), chain});
  hook_.before_import(entry.name);
  process_.attribute_to(entry.name, chain, Phase::import);
  check_shadowing(process_, entry.name, module);
  FrameworkUse imported = started.framework->import();
  imported.name = entry.name;
  imported.title = entry.title;
  imported.directory = module.directories.front();
  imported.chain = chain;
  imported.step = process_.next_step();
  process_.outcome().frameworks.push_back(std::move(imported));
}

void ImportWalk::use(Started& started) {
  if (!started.bystander && !std::exchange(started.used, true)) {
    process_.attribute_to(started.entry.name, started.chain, Phase::first_use);
    started.framework->first_use();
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
  const auto may_be_idle = [&](const Started& each) {
    return each.entry.often_idle &&
           (!imported_directly_.contains(each.entry.name) || each.framework->is_set_aside());
  };
  const bool another_is_used = std::ranges::any_of(started_, [&](const Started& each) {
    return !each.bystander && each.entry.is_framework() && !may_be_idle(each);
  });
  for (Started& started : started_) {
    started.bystander = started.bystander || (another_is_used && may_be_idle(started));
    use(started);
  }
  for (Started& started : started_) {
    process_.attribute_to(started.entry.name, started.chain, Phase::later);
    if (started.bystander) {
      std::erase_if(process_.outcome().frameworks,
                    [&](const FrameworkUse& each) { return each.name == started.entry.name; });
    } else {
      started.framework->later_use();
    }
  }
  for (FrameworkUse& framework : process_.outcome().frameworks) {
    framework.asked_for_gpu =
        framework.asked_for_gpu ||
        (asks_for_cuda_ &&
         (registry::find(framework.name)->takes_cuda_device || started_.size() == 1));
  }
  judge_other_packages();
}

void ImportWalk::judge_other_packages() {
  std::set<std::string> names = imported_directly_;
  for (const Kernels& kernels : process_.outcome().kernels) {
    names.insert(kernels.framework);
  }
  // With a framework in the program, "cuda" may well be meant for that.
  const bool is_device_theirs = asks_for_cuda_ && process_.outcome().frameworks.empty();
  for (const std::string& name : names) {
    if (process_.hints().imported.contains(name)) {
      judge_by_files(process_, {name, imported_directly_.contains(name),
                                is_device_theirs || called_for_gpu_.contains(name)});
    }
  }
}

}  // namespace gpuwhy::replay
