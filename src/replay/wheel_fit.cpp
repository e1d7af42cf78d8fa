#include "replay/wheel_fit.hpp"

#include "model/tables.hpp"
#include "packages/registry.hpp"
#include "replay/replay.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

// Any other failure may be cured by what the wheel requires, or by how it loads the file.
std::string misfit_in_loading(const Outcome& outcome, const std::string& framework) {
  const std::optional<LoadFailure> failure =
      outcome.needs.empty() ? std::nullopt : outcome.needs.back().failure;
  const FrameworkUse* use = outcome.framework(framework);
  if (!failure) {
    return "";
  }
  if (failure->kind == LoadFailure::Kind::version_missing) {
    return "needs " + failure->detail + ", which " + failure->path + " lacks";
  }
  if (failure->kind == LoadFailure::Kind::symbol_missing &&
      registry::of_symbol(failure->detail) != nullptr && use != nullptr) {
    return "needs the symbol " + failure->detail + ", which " + use->name + " " + use->version +
           " lacks";
  }
  return "";
}

std::string misfit_in_cuda(const ElfSummary& elf, const FrameworkUse* framework) {
  const tables::Family& runtime = tables::family("cudart");
  const std::string* linked = find_where(
      elf.needed, [&](const std::string& name) { return name.starts_with("libcudart.so."); });
  return linked != nullptr && framework != nullptr && framework->cuda &&
                 *linked != runtime.soname(framework->cuda->part(0))
             ? "links " + *linked + ", and " + framework->name + " is for CUDA " +
                   framework->cuda->text()
             : "";
}

bool has_code_for(const GpuCode& code, const Version& target) {
  return std::ranges::any_of(code, [&](const GpuCodeGroup& group) {
    return std::ranges::any_of(group.targets,
                               [&](const GpuTarget& each) { return each.runs_on(target); });
  });
}

}  // namespace

std::string misfit_of(Explorer& explorer, const std::vector<std::string>& files,
                      const std::string& framework, const std::vector<Version>& targets) {
  // Files whose names differ only in a number are builds for several releases, of which one is
  // used.
  Table<std::string> misfits;
  GpuCode code;
  for (const std::string& file : files) {
    const Library& library = explorer.library(file);
    const auto outcome = replay(explorer, {.imports = words(framework), .opens = file});
    if (!library.elf || !outcome) {
      continue;
    }
    std::string misfit = misfit_in_cuda(*library.elf, outcome->framework(framework));
    misfit = misfit.empty() ? misfit_in_loading(*outcome, framework) : misfit;
    std::string kind = file;
    std::erase_if(kind, [](char each) { return each >= '0' && each <= '9'; });
    if (misfit.empty()) {
      misfits[kind] = "";
      std::ranges::copy(explorer.gpu_code(library), std::back_inserter(code));
    } else {
      misfits.emplace(kind, misfit);
    }
  }
  for (const auto& [kind, misfit] : misfits) {
    if (!misfit.empty()) {
      return misfit;
    }
  }
  const Version* lacking =
      find_where(targets, [&](const Version& each) { return !has_code_for(code, each); });
  return lacking != nullptr && !code.empty()
             ? "has no code for compute capability " + lacking->text()
             : "";
}

}  // namespace gpuwhy::replay
