#include "model/tables.hpp"
#include "repair/candidates.hpp"
#include "rules/unmet.hpp"
#include "util/text.hpp"

namespace gpuwhy::repair {
namespace {

constexpr size_t kMostCopies = 3;

// The loader splits its lists at these, and expands what follows a dollar sign.
bool loader_can_take(const std::string& variable, const std::string& entry) {
  const bool has_token = contains(entry, "$ORIGIN") || contains(entry, "$LIB") ||
                         contains(entry, "$PLATFORM") || contains(entry, "${");
  return !has_token &&
         entry.find_first_of(variable == "LD_PRELOAD" ? ": " : ":;") == std::string::npos;
}

// In a directory of all sorts, putting one library first would put hundreds first, for every child
// too.
bool holds_all_sorts(const World& world, const std::string& directory) {
  return has(world.loader.default_directories, directory) ||
         directory == world.python.prefix + "/lib" ||
         directory == world.python.base_prefix + "/lib";
}

std::vector<const Copy*> better_copies(const Trial& trial, const Finding& finding) {
  std::vector<const Copy*> copies;
  for (const Outcome& outcome : trial.outcomes) {
    for (const Need& need : outcome.needs) {
      if (need.step == finding.step && need.framework == finding.framework && !need.met() &&
          copies.empty()) {
        copies = rules::Unmet{trial.world, outcome, need}.copies_that_would_do();
        std::erase_if(copies, [&](const Copy* each) {
          return need.failure && each->path == need.failure->path;
        });
      }
    }
    if (outcome.driver && finding.subject == "libcuda.so.1" && copies.empty()) {
      for (const Copy& copy : outcome.driver->copies) {
        if (copy.name == finding.subject && copy.damage.empty() &&
            !contains(copy.path, "compat/")) {
          copies.push_back(&copy);
        }
      }
    }
  }
  std::erase_if(copies, [](const Copy* each) { return contains(each->path, "/stubs/"); });
  std::ranges::stable_sort(copies, std::greater(), [&](const Copy* each) {
    return trial.world.in_environment(each->path);
  });
  copies.resize(std::min(copies.size(), kMostCopies));
  return copies;
}

// A file in a directory with a space is preloaded by its name, from that directory.
void add_preload(const World& world, std::vector<std::string> files, std::vector<Fix>& tries) {
  const std::string first = files.front();
  const std::string directory = parent_of(first);
  const bool by_name = !loader_can_take("LD_PRELOAD", first);
  if (by_name && !loader_can_take("LD_LIBRARY_PATH", directory)) {
    return;
  }
  for (std::string& file : files) {
    file = by_name ? std::string(base_name(file)) : file;
  }
  PrependPath preload = put_first(world, "LD_PRELOAD", join(files, ":"));
  preload.shown_as = first + (files.size() > 1 ? " and its parts" : "");
  Fix fix = preload;
  if (by_name) {
    fix.then(put_first(world, "LD_LIBRARY_PATH", directory));
  }
  tries.push_back(std::move(fix));
}

Candidate put_a_copy_first(const Trial& trial, const Finding& finding) {
  Candidate candidate;
  // A second preload of the same library would leave two releases mapped.
  if (std::ranges::any_of(
          words(value_of(trial.world.variables, "LD_PRELOAD"), ": "), [&](const std::string& each) {
            return tables::library_stem(each) == tables::library_stem(finding.subject);
          })) {
    return candidate;
  }
  for (const Copy* copy : better_copies(trial, finding)) {
    // A program that misses one of NVIDIA's wheels misses the rest, and its rule says so.
    const bool needs_all =
        finding.code == Code::library_missing && !copy->wheel_directories.empty();
    if (needs_all) {
      return candidate;
    }
    if (!holds_all_sorts(trial.world, copy->directory) &&
        loader_can_take("LD_LIBRARY_PATH", copy->directory)) {
      candidate.tries.emplace_back(put_first(trial.world, "LD_LIBRARY_PATH", copy->directory));
    }
    const std::vector<std::string> files =
        with_parts(*trial.explorer, join_path(copy->directory, copy->name));
    add_preload(trial.world, {files.front()}, candidate.tries);
    if (files.size() > 1) {
      add_preload(trial.world, files, candidate.tries);
    }
  }
  return candidate;
}

// A directory that is put first for its ptxas must not give the command another Python.
bool changes_python(const Trial& trial, const Fix& fix) {
  const auto* prepend = fix.find<PrependPath>();
  if (prepend == nullptr || prepend->name != "PATH") {
    return false;
  }
  const std::string& directory = prepend->entries;
  return directory != parent_of(trial.world.python.path) &&
         (trial.explorer->is_file(directory + "/python") ||
          trial.explorer->is_file(directory + "/python3"));
}

}  // namespace

std::vector<std::string> with_parts(Explorer& explorer, const std::string& path) {
  const std::string directory = parent_of(path);
  const std::string name(base_name(path));
  const tables::Family* family = tables::family_of(name);
  const auto add_all = [&](std::vector<std::string>& files, const std::string& start,
                           const std::string& end) {
    for (const std::string& each : explorer.listing(directory, start)) {
      const std::string file = join_path(directory, each);
      if (each.ends_with(end) && explorer.library(file).elf &&
          explorer.library(file).elf->soname == each) {
        add_once(files, file);
      }
    }
  };
  std::vector<std::string> files{path};
  if (family != nullptr && family->key == "cudnn") {
    add_all(files, "libcudnn", ".so." + std::string(before(after(name, ".so."), ".")));
  } else if (family != nullptr && family->key == "nvrtc") {
    add_all(files, "libnvrtc-builtins.so", "");
  } else if (name == "libcuda.so.1") {
    for (const char* part :
         {"libnvidia-ml.so", "libnvidia-ptxjitcompiler.so", "libnvidia-nvvm.so"}) {
      add_all(files, part, "");
    }
  }
  return files;
}

std::vector<Candidate> launch_candidates(const Trial& trial, const Finding& finding) {
  const Candidate copy_first = put_a_copy_first(trial, finding);
  std::vector<Candidate> drops;
  std::vector<Candidate> others{copy_first};
  for (const Fix& fix : finding.fixes) {
    if (const auto* drop = fix.find<DropPathEntry>();
        drop != nullptr && drop->name != "PYTHONPATH") {
      drops.push_back({{fix}, &fix});
    } else if (fix.changes_variables()) {
      // The rule's own "put it first" is one of the variants above.
      const bool is_needless = !copy_first.tries.empty() || changes_python(trial, fix);
      others.push_back({is_needless ? std::vector<Fix>() : std::vector{fix}, &fix});
    }
  }
  // Taking the wrong copy away is surer than putting the right one before it.
  drops.insert(drops.end(), others.begin(), others.end());
  return drops;
}

}  // namespace gpuwhy::repair
