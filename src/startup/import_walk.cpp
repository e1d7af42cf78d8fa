#include "startup/import_walk.hpp"

#include "formats/text.hpp"
#include "model/tables.hpp"
#include "startup/shadowing.hpp"

namespace gpuwhy::startup {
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
    : process_(process), hook_(process), uncertain_too_(uncertain_too) {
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
  chain.push_back({{process_.modules().find(importer.name)->file, 1}, name});
  start_framework(*framework_kind(name), *module, chain);
  started_.back().bystander = !used;
  process_.act_for(importer.name, importer.chain, Phase::import);
}

// torchvision, xformers and the like hand torch a computed path, which is that of their _C library.
void ImportWalk::load_torch_operators(const Frame& frame) {
  const Module* package = process_.modules().find(frame.top_level);
  if (package == nullptr || package->folders.empty() || !executed_.contains("torch") ||
      !executed_.try_emplace(frame.top_level + "._C", true).second) {
    return;
  }
  const std::string path = package->folders.front() + "/_C.so";
  if (process_.explorer().is_file(path)) {
    process_.act_for(frame.top_level, frame.chain, Phase::import);
    const Opened opened = process_.open_with_ctypes(path);
    process_.require({.name = "_C.so", .confidence = Confidence::likely}, opened);
    if (opened) {
      process_.note_kernels(*opened);
    }
    // It brings nvJPEG, and torchvision goes on without it.
    if (frame.top_level == "torchvision") {
      static_cast<void>(process_.open_with_ctypes(package->folders.front() + "/image.so"));
    }
  }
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
  Frame frame;
  frame.chain = {{{}, module}};
  imported_directly_.insert(top_level_of(module));
  import_module(module, frame);
  return process_.modules().find(top_level_of(module)) != nullptr;
}

bool ImportWalk::runs_now(const Statement& statement, const Frame& frame) {
  if (statement.name == "torch.ops.load_library" && !statement.value) {
    load_torch_operators(frame);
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
    } else if (frame.own_code && !edits_path && variable_matters(statement.name)) {
      process_.admit_unknown(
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
  for (const std::string& name :
       frame.own_code&& is_certain(frame.chain) ? code.notable_names : std::vector<std::string>()) {
    process_.hints().mentioned.insert(name);
  }
  if (code.problem && frame.own_code) {
    process_.admit_unknown({"what " + describe(location_of(frame, code.problem->line)) + " imports",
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
  return true;
}

bool ImportWalk::run_import(const Statement& statement, const Frame& frame) {
  const Location location = location_of(frame, statement.line);
  if (statement.name.empty()) {
    if (frame.own_code) {
      add_once(process_.outcome().unresolved_imports, "a computed name at " + describe(location));
    }
    return true;
  }
  const std::string name = absolute_name(statement.name, frame.package);
  if (name.empty()) {
    return true;
  }
  if (frame.own_code) {
    imported_directly_.insert(top_level_of(name));
  }
  if (statement.names.empty() && executed_.contains(name)) {
    return executed_[name];
  }
  Frame importer = frame;
  importer.guarded = frame.guarded || statement.tried_in != 0;
  importer.chain.push_back({location, name, statement.reach});
  if (process_.modules().find(top_level_of(name)) == nullptr) {
    if (frame.own_code && !importer.guarded && is_certain(importer.chain)) {
      add_once(process_.outcome().unresolved_imports, top_level_of(name));
    }
    return false;
  }
  // Any of the names may be a submodule.
  return import_module(name, importer) &&
         std::ranges::all_of(statement.names, [&](const std::string& member) {
           importer.chain.back().module = name + "." + member;
           return import_module(name + "." + member, importer);
         });
}

bool ImportWalk::import_module(const std::string& name, const Frame& importer) {
  for (size_t end = 0; end != std::string::npos && importer.chain.size() < kLongestChain;) {
    end = name.find('.', end + 1);
    const std::string prefix = name.substr(0, end);
    const Module* module = process_.modules().find(prefix);
    if (module == nullptr) {
      break;
    }
    const auto [state, first_time] = executed_.try_emplace(prefix, true);
    const FrameworkKind* kind = is_installed_package(module) ? framework_kind(prefix) : nullptr;
    if (first_time && kind != nullptr) {
      ImportChain chain = importer.chain;
      chain.back().module = prefix;
      start_framework(*kind, *module, chain);
    } else if (first_time) {
      hook_.before_import(prefix);
      check_shadowing(process_, prefix, *module);
      process_.hints().imported.insert(top_level_of(prefix));
      state->second = execute(prefix, *module, importer);
    }
    for (Started& started : started_) {
      started.bystander = started.bystander && started.name != prefix;
    }
    if (kind != nullptr || !state->second || module->root.origin == Origin::standard_library) {
      return state->second;
    }
  }
  return true;
}

bool ImportWalk::execute(const std::string& name, const Module& module, const Frame& importer) {
  // The standard library's sources lead only to its own extensions: ssl to _ssl, and so on.
  if (module.root.origin == Origin::standard_library) {
    process_.act_for(name, importer.chain, Phase::import);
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
  return run(process_.explorer().module(module.file),
             {module.file, module.folders.empty() ? parent_package(name) : name, top_level_of(name),
              own_code, false, importer.guarded, importer.chain});
}

bool ImportWalk::load_extension(const std::string& name, const Frame& importer) {
  process_.act_for(top_level_of(name), importer.chain, Phase::import);
  const Opened opened = *process_.import_extension(name);
  if (opened && executed_.contains("torch")) {
    process_.note_kernels(*opened);
  }
  // A package that hides the failure of its torch extension still loses what that provides.
  if (opened || (importer.guarded && !is_torch_symbol(opened.error().detail))) {
    return opened.has_value();
  }
  const bool certain = is_certain(importer.chain);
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

std::optional<std::string> ImportWalk::evaluate(const python::Value& value) {
  std::string text;
  for (const python::Piece& piece : value.value_or(std::vector<python::Piece>())) {
    if (piece.is_variable && !variable_matters(piece.text)) {
      return std::nullopt;
    }
    text += piece.is_variable ? process_.variable(piece.text) : piece.text;
  }
  return value ? std::optional(text) : std::nullopt;
}

void ImportWalk::edit_variable(const Statement& statement, const Frame& frame) {
  Variables& variables = process_.variables();
  if (!variable_matters(statement.name) ||
      (statement.kind == Statement::Kind::default_variable && variables.contains(statement.name))) {
    return;
  }
  if (statement.kind == Statement::Kind::unset_variable) {
    variables.erase(statement.name);
  } else if (const auto value = evaluate(statement.value)) {
    variables[statement.name] = *value;
    if (frame.own_code && statement.name == "LD_LIBRARY_PATH") {
      process_.admit_unknown(
          {"whether " + describe(location_of(frame, statement.line)) + " is meant for this process",
           "LD_LIBRARY_PATH set from Python acts only on child processes. For this one, set it "
           "before Python starts"});
    }
  } else if (frame.own_code) {
    process_.admit_unknown(
        {"what " + describe(location_of(frame, statement.line)) + " sets " + statement.name + " to",
         "the value is computed, so that line was left out"});
  }
}

void ImportWalk::edit_path(const Statement& statement, const Frame& frame) {
  const auto entry = evaluate(statement.value);
  if (!entry) {
    if (frame.own_code) {
      process_.admit_unknown(
          {"what " + describe(location_of(frame, statement.line)) + " adds to sys.path",
           "the value is computed, so that line was left out"});
    }
    return;
  }
  const std::string folder = normal_path(join_path(process_.world().working_directory, *entry));
  if (statement.kind == Statement::Kind::prepend_path) {
    process_.modules().prepend(folder);
  } else {
    process_.modules().append(folder);
  }
}

void ImportWalk::apply(const Statement& statement, const Frame& frame) {
  switch (statement.kind) {
    case Statement::Kind::prepend_path:
    case Statement::Kind::append_path: edit_path(statement, frame); break;
    case Statement::Kind::load_library:
      if (const auto name = evaluate(statement.value)) {
        ImportChain chain = frame.chain;
        chain.push_back({location_of(frame, statement.line), *name});
        process_.act_for(frame.top_level, chain, Phase::import);
        static_cast<void>(process_.open_with_ctypes(*name, {.global = statement.global}));
      } else {
        load_their_own_.insert(frame.top_level);
      }
      break;
    case Statement::Kind::call:
      for (Started& started : started_) {
        if (started.framework->is_first_use(statement.name)) {
          use(started);
        }
      }
      break;
    default: edit_variable(statement, frame);
  }
}

void ImportWalk::start_framework(const FrameworkKind& kind, const Module& module,
                                 const ImportChain& chain) {
  Started& started =
      started_.emplace_back(Started{std::string(kind.module), kind.make(process_, module), chain});
  hook_.before_import(started.name);
  process_.act_for(started.name, chain, Phase::import);
  check_shadowing(process_, started.name, module);
  FrameworkUse imported = started.framework->import();
  imported.name = started.name;
  imported.title = kind.title;
  imported.folder = module.folders.front();
  imported.chain = chain;
  imported.step = process_.next_step();
  process_.outcome().frameworks.push_back(std::move(imported));
}

void ImportWalk::use(Started& started) {
  if (!started.bystander && !std::exchange(started.used, true)) {
    process_.act_for(started.name, started.chain, Phase::first_use);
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
    return framework_kind(each.name)->often_idle &&
           (!imported_directly_.contains(each.name) || each.framework->is_set_aside());
  };
  const bool another_is_used = std::ranges::any_of(started_, [&](const Started& each) {
    return !each.bystander && framework_kind(each.name)->stands_alone && !may_be_idle(each);
  });
  for (Started& started : started_) {
    started.bystander = started.bystander || (another_is_used && may_be_idle(started));
    use(started);
  }
  for (Started& started : started_) {
    process_.act_for(started.name, started.chain, Phase::later);
    if (started.bystander) {
      std::erase_if(process_.outcome().frameworks,
                    [&](const FrameworkUse& each) { return each.name == started.name; });
    } else {
      started.framework->later_use();
    }
  }
  for (FrameworkUse& framework : process_.outcome().frameworks) {
    // With two frameworks, the text "cuda" is taken to be meant for torch, whose word it is.
    framework.asked_for_gpu =
        framework.asked_for_gpu ||
        (asks_for_cuda_ && (framework.name == "torch" || started_.size() == 1));
  }
}

}  // namespace gpuwhy::startup
