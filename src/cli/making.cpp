#include "cli/making.hpp"

#include <fmt/format.h>

#include "apply/git.hpp"
#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "formats/packaging/installed_files.hpp"
#include "observe/run_imports.hpp"
#include "packages/registry.hpp"
#include "recipe/names.hpp"
#include "recipe/real_uses.hpp"
#include "rules/diagnose.hpp"
#include "system/files.hpp"
#include "system/foreground.hpp"
#include "system/scoped_directory.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace gpuwhy::cli {
namespace {

std::vector<InstalledFile> files_of(const Package& package) {
  return files_in_wheel_record(system::read_file(package.metadata + "/RECORD").value_or(""));
}

// Of each module, to two levels as in google.protobuf. Empty for one that several packages share.
Table<std::string> owners_in(const World& world) {
  Table<std::string> owners;
  for (const Package& package : world.packages) {
    for (const InstalledFile& file : files_of(package)) {
      const std::vector<std::string> parts = words(before(file.path, "."), "/");
      for (size_t count = 1; count <= std::min<size_t>(parts.size(), 2); ++count) {
        std::string& owner =
            owners.try_emplace(count == 1 ? parts[0] : parts[0] + "." + parts[1], package.name)
                .first->second;
        owner = owner == package.name ? owner : "";
      }
    }
  }
  return owners;
}

std::array<size_t, 3> counts_of(const recipe::Failures& failures) {
  return {failures[0].size(), failures[1].size(), failures[2].size()};
}

Result<void> unless_interrupted() {
  return system::DeferredSignals::received() ? Result<void>(failure("interrupted"))
                                             : Result<void>();
}

}  // namespace

Making::Making(const OpenProject& project, recipe::Draft& draft, recipe::Solver& solver,
               apply::Uv& uv, apply::NewEnvironment& environment, apply::LoggedRunner& runner,
               const Options& options, std::string scratch)
    : project_(project),
      recipe_(project.recipe),
      draft_(draft),
      solver_(solver),
      mender_(recipe_, solver),
      uv_(uv),
      environment_(environment),
      runner_(runner),
      options_(options),
      scratch_(std::move(scratch)),
      variables_(uv.variables()) {
  variables_["PATH"] = environment.path() + "/bin:" + value_of(variables_, "PATH");
  for (const auto& [name, value] : embedded::pairs(recipe::kData, "without_telemetry")) {
    variables_.try_emplace(name, value);
  }
}

Result<void> Making::install_draft() {
  while (true) {
    Lock arriving = draft_.lock;
    std::erase_if(arriving, [&](const auto& each) {
      return installed_.contains(each.first) &&
             pin_of("", installed_[each.first]) == pin_of("", each.second);
    });
    std::vector<std::string> labels;
    std::ranges::transform(arriving, std::back_inserter(labels),
                           [](const auto& each) { return each.first + " " + each.second.version; });
    if (!arriving.empty()) {
      say("installing " + (installed_.empty() ? std::to_string(labels.size()) + " packages"
                                              : listed(at_most(labels, 5))));
    }
    if (arriving.empty() && installed_.size() == draft_.lock.size()) {
      return {};
    }
    const auto done = uv_.install(environment_.python(), installed_, draft_.lock,
                                  recipe::question_for(draft_), runner_);
    if (done) {
      installed_ = draft_.lock;
      return {};
    }
    const Refusal refusal = read_refusal(done.error());
    // A proven draft has too little to be resolved again.
    if (proven_ || refusal.kind != Refusal::Kind::unbuildable || !unless_interrupted() ||
        !solver_.replace_unbuildable(draft_, refusal)) {
      return failure(runner_.explained("cannot install the packages", done.error()));
    }
    say(refusal.package + " " + refusal.version + " cannot be built");
    if (auto settled = solver_.settle(draft_, true); !settled) {
      return settled;
    }
  }
}

Result<void> Making::try_uses() {
  std::vector<RealImport> imports;
  std::vector<size_t> places;
  results_.clear();
  for (const recipe::Use& use : recipe_.uses) {
    if (!proven_ || !proven_->at(results_.size())) {
      places.push_back(results_.size());
      imports.push_back(use.import);
    }
    results_.push_back({use.import, ImportResult::End::worked});
  }
  if (imports.empty()) {
    return unless_interrupted();
  }
  inventory::Request request = options_.request;
  request.program = "";
  return inventory::examine_machine(request, variables_)
      .and_then([&](const inventory::Inventory& inventory) {
        owners_ = proven_ ? Table<std::string>() : owners_in(*inventory.world);
        Variables variables = variables_;
        if (!request.gpu.empty()) {
          for (const auto& [name, value] : embedded::pairs(recipe::kData, "without_gpu")) {
            variables[name] = value;
          }
        }
        const std::vector<ImportResult> results = observe::run_imports(
            *inventory.world, imports, variables,
            [] { return !system::DeferredSignals::received(); }, true);
        for (size_t index = 0; index < results.size(); ++index) {
          results_[places[index]] = results[index];
        }
        return unless_interrupted();
      });
}

recipe::OwnerOf Making::owners() const {
  return [this](const std::string& module) {
    const std::vector<std::string> parts = split(module, ".");
    const std::string deeper = value_of(owners_, parts.size() > 1 ? parts[0] + "." + parts[1] : "");
    return deeper.empty() ? value_of(owners_, parts[0]) : deeper;
  };
}

// A package that was added may bring one, which uv has chosen without regard to the GPU.
void Making::fit_new_frameworks(const Lock& had, const std::string& added,
                                const ImportResult& result) {
  if (std::ranges::none_of(draft_.lock, [&](const auto& each) {
        const registry::Entry* entry = registry::framework_in(each.first);
        return entry != nullptr && entry->is_main() && !had.contains(each.first);
      })) {
    return;
  }
  bringing_frameworks_.push_back(added);
  if (const auto fitted = proposal_as_of_(recipe_.date, bringing_frameworks_)) {
    mender_.take_frameworks(draft_, *fitted, result);
  }
}

// Returns whether it has changed the draft.
bool Making::mend_some(const std::vector<const ImportResult*>& failures) {
  std::vector<std::string> changed;
  std::set<std::string> errors;
  for (const ImportResult* result : failures) {
    const Lock had = draft_.lock;
    const std::string name =
        errors.insert(result->error).second ? mender_.mend(*result, owners(), changed, draft_) : "";
    if (!name.empty()) {
      say("`" + statement_of(result->import) + "` fails: " + result->error);
      changed.push_back(name);
      fit_new_frameworks(had, name, *result);
    }
  }
  return !changed.empty();
}

// It ends on the draft with the fewest failures, and of those on the nearest to the author's.
Result<void> Making::mend() {
  // Those that matter more are done with before the others are looked at.
  constexpr std::array kRounds{14, 6, 3};
  const auto try_draft = [&] { return install_draft().and_then([&] { return try_uses(); }); };
  Result<void> tried = try_draft();
  for (size_t rank = 0; rank < kRounds.size() && tried; ++rank) {
    recipe::Draft best = draft_;
    std::vector<ImportResult> best_results = results_;
    for (int round = 0; round < kRounds.at(rank) && tried; ++round) {
      const recipe::Failures failures = recipe::failures_among(recipe_, results_);
      const auto fewest = counts_of(recipe::failures_among(recipe_, best_results));
      // The last move may have broken what worked.
      size_t urgent = 0;
      while (urgent < rank && failures.at(urgent).size() <= fewest.at(urgent)) {
        ++urgent;
      }
      mender_.set_vital(rank == 0);
      if (!mend_some(failures.at(urgent))) {
        break;
      }
      tried = try_draft();
      if (tried && counts_of(recipe::failures_among(recipe_, results_)) < fewest) {
        best = draft_;
        best_results = results_;
      }
    }
    draft_ = best;
    results_ = best_results;
  }
  return tried.and_then([&] { return install_draft(); });
}

// Authors take up a later framework in their code, and leave the requirements as they were.
Result<void> Making::catch_up_with_code() {
  const recipe::Failures failures = recipe::failures_among(recipe_, results_);
  std::vector<const ImportResult*> of_entry_script = failures[0];
  std::ranges::copy(failures[1], std::back_inserter(of_entry_script));
  const auto* found = find_where(of_entry_script, [&](const ImportResult* each) {
    return draft_.lock.contains(recipe::framework_lacking_name(*each, owners()));
  });
  if (found == nullptr) {
    return {};
  }
  const ImportResult& result = **found;
  const std::string name = recipe::framework_lacking_name(result, owners());
  const std::string day =
      apply::day_of_last_change(project_.directory, {result.import.location.file}, variables_);
  const auto later = day > recipe_.date ? proposal_as_of_(day, bringing_frameworks_) : failure("");
  const recipe::Draft had = draft_;
  if (!later || !later->lock.contains(name) ||
      !recipe::is_later(later->lock.at(name).version, had.lock.at(name).version) ||
      !mender_.take_frameworks(draft_, *later, result)) {
    return {};
  }
  say("`" + statement_of(result.import) + "` is from code of " + day + ", which is later");
  const std::vector<ImportResult> had_results = results_;
  const auto fewest = counts_of(failures);
  if (mend() && counts_of(recipe::failures_among(recipe_, results_)) < fewest) {
    return {};
  }
  draft_ = had;
  results_ = had_results;
  return unless_interrupted().and_then([&] { return install_draft(); });
}

bool Making::build(const std::string& name, const std::string& argument) {
  Options own = options_;
  own.request.program = "";
  own.inputs = concatenated({argument}, draft_.index_options);
  Variables variables = variables_;
  if (!draft_.cutoff.empty()) {
    variables["UV_EXCLUDE_NEWER"] = draft_.cutoff;
  }
  const auto built = argument.empty() ? failure("") : install(own, variables, {});
  if (!built && !argument.empty()) {
    draft_.left_out[name] = "`gpuwhy install` could not add it; its reasons stand above";
    say(built.error());
  }
  return built.has_value();
}

Result<void> Making::build_all() {
  const std::vector<Requirement> needed =
      recipe::extensions_needed(recipe::failures_among(recipe_, results_), draft_);
  std::vector<Requirement> wanted = needed;
  for (const Requirement& each : std::exchange(draft_.extensions, {})) {
    if (std::ranges::count(needed, each.name, &Requirement::name) > 0) {
      continue;
    }
    // These may take hours to compile, and are most often an option.
    if (recipe::is_extension(each.name) && each.url.empty()) {
      draft_.left_out[each.name] =
          "the entry script starts without it. To add it: gpuwhy install " +
          single_quoted(each.text());
    } else {
      wanted.push_back(each);
    }
  }
  for (const Requirement& each : wanted) {
    if (build(each.name.empty() ? each.url : each.name,
              each.url.empty() ? each.text() : each.url)) {
      draft_.extensions.push_back(each);
    } else if (take_published(each)) {
      if (auto installed = install_draft().and_then([&] { return try_uses(); }); !installed) {
        return installed;
      }
    }
  }
  bool has_built = !draft_.extensions.empty();
  for (const LocalProject& each : recipe_.manifest.projects) {
    const std::string directory = normal_path(join_path(project_.directory, each.directory));
    const auto copy =
        each.is_compiled ? environment_.copy_sources(directory) : Result<std::string>("");
    if (!copy) {
      return failure(copy.error());
    }
    if (build(each.directory, *copy)) {
      has_built = true;
    } else if (each.is_compiled && each.directory == ".") {
      static_cast<void>(environment_.link_project(each, directory, directory));
    }
  }
  return !has_built ? unless_interrupted() : take_stock().and_then([&] { return try_uses(); });
}

// `install` and `fix` change packages by themselves.
Result<void> Making::take_stock() {
  inventory::Request request = options_.request;
  request.program = "";
  return inventory::examine_machine(request, variables_)
      .and_then([&](const inventory::Inventory& inventory) {
        Lock lock;
        std::vector<std::string> built;
        for (const Package& package : inventory.world->packages) {
          if (!is_inside(package.metadata, environment_.site())) {
            continue;
          }
          if (draft_.lock.contains(package.name)) {
            (lock[package.name] = draft_.lock[package.name]).version = package.version;
          } else if (!system::is_file(package.metadata + "/direct_url.json")) {
            if (std::ranges::count(draft_.extensions, package.name, &Requirement::name) == 0) {
              lock[package.name] = {package.version, "", 0, LockedPackage::Form::pure_wheel};
            }
          } else {
            for (const InstalledFile& file : files_of(package)) {
              if (file.path.ends_with(".so") && contains(file.path, "/")) {
                built.push_back(file.path);
              }
            }
          }
        }
        installed_ = draft_.lock = lock;
        return environment_.offer_extensions(built);
      });
}

// Such as a library on LD_LIBRARY_PATH that hides the wheel's, or a toolkit for a build at run
// time.
Result<void> Making::repair_the_rest() {
  const system::ScopedChdir where_it_starts(project_.directory);
  Options own = options_;
  own.apply = true;
  append_to(own.ignored, {name_of(Code::package_missing), name_of(Code::package_skew)});
  const auto examined = examine(open_inventory(own, variables_), own);
  if (!examined || rules::diagnose(examined->world(), examined->outcomes, own.ignored).verdict !=
                       Verdict::broken) {
    return {};
  }
  const Lock before = installed_;
  has_repaired_ = true;
  if (const auto repaired = fix(own, variables_, {}); !repaired) {
    say(repaired.error());
  }
  return take_stock().and_then([&] {
    for (const auto& [name, package] : installed_) {
      if (before.contains(name) && before.at(name).version != package.version) {
        draft_.reasons[name] = "`gpuwhy fix` moved it, for the fault shown above";
      }
    }
    return try_uses();
  });
}

Result<std::vector<ImportResult>> Making::run(const ProposalAsOf& proposal_as_of) {
  proposal_as_of_ = proposal_as_of;
  return create()
      .and_then([&] {
        for (const RemotePackage& each : recipe_.remote) {
          add_remote(each);
        }
        return link_projects();
      })
      .and_then([&] { return install_draft(); })
      .and_then([&] {
        say(fmt::format("trying {} imports and attributes", recipe_.uses.size()));
        return mend();
      })
      .and_then([&] { return catch_up_with_code(); })
      .and_then([&] { return turn_to_conda_forge(); })
      .and_then([&] { return build_all(); })
      .and_then([&] { return repair_the_rest(); })
      .map([&] { return results_; });
}

Result<std::vector<ImportResult>> Making::repeat(const std::vector<bool>& worked) {
  proven_ = worked;
  for (const std::string& each : recipe_.conda_programs) {
    add_once(draft_.from_conda, each);
  }
  const size_t left_out = draft_.left_out.size();
  return create()
      .and_then([&] {
        return draft_.left_out.size() == left_out
                   ? link_projects()
                   : failure(
                         "conda-forge did not supply what the earlier run took from it. The next "
                         "run starts anew");
      })
      .and_then([&] { return install_draft(); })
      .and_then([&] { return try_uses(); })
      .map([&] { return results_; });
}

bool Making::can_be_repeated() const {
  return !has_repaired_ && draft_.extensions.empty() &&
         std::ranges::none_of(recipe_.manifest.projects, &LocalProject::is_compiled);
}

}  // namespace gpuwhy::cli
