// Runs the start-up steps of data/packages/NAME.toml, whose README explains each.
#include <ranges>

#include <fmt/format.h>

#include "model/tables.hpp"
#include "replay/builds.hpp"
#include "replay/checks.hpp"
#include "replay/cudnn.hpp"
#include "replay/framework.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

using registry::Step;

std::optional<Version> major_in(std::string_view soname) {
  const auto version = Version::parse(after(soname, ".so."));
  return version ? std::optional(version->first(1)) : std::nullopt;
}

class Steps : public Framework {
 public:
  Steps(Process& process, const Module& module, const registry::Entry& entry)
      : Framework(process, module), entry_(entry) {}

  FrameworkUse import() override {
    // Of several builds, the last by name is the one for a GPU, or for the newest CUDA.
    std::string wheel;
    for (const Package& each : process().world().packages) {
      if (!each.conda && each.location == site() && entry_.is_wheel(each.name)) {
        wheel = std::max(wheel, each.name);
      }
    }
    package_ = package({wheel}, entry_.conda.core);
    use_ = describe_package(package_);
    if (const FrameworkUse* by_files = process().outcome().framework(entry_.name)) {
      use_ = *by_files;
    }
    run(entry_.at_import);
    if (seeks_cuda_ && !use_.cuda && uses_gpu() && !stopped_) {
      process().add_unknown({"which CUDA " + use_.build + " needs", "its files do not say", true});
    }
    return use_;
  }

  void first_use() override { run(uses_gpu() ? entry_.at_first_use : std::vector<Step>()); }
  void later_use() override { run(uses_gpu() ? entry_.later : std::vector<Step>()); }

 private:
  bool uses_gpu() {
    return !use_.cpu_only && !use_.kept_off_gpu && !overwritten_ &&
           (entry_.is_framework() || !process().hints().has_rocm_build);
  }
  [[nodiscard]] std::string site() const { return parent_of(directory()); }

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (!stopped_ && applies(step)) {
        run(step, step.values.front());
      }
    }
  }

  bool applies(const Step& step) {
    const std::string setting = lowered(trimmed(process().variable(before(step.if_set, "="))));
    const bool is_set = contains(step.if_set, "=") ? setting == after(step.if_set, "=")
                                                   : !setting.empty() && setting != "0";
    return step.releases.admits(Version::parse(use_.version).value_or(Version())) &&
           (step.if_set.empty() || is_set) && (!step.if_gpu_build || use_.cuda) &&
           (step.if_mentioned.empty() || process().program_mentions(step.if_mentioned)) &&
           (step.if_used.empty() ||
            std::ranges::any_of(step.if_used,
                                [&](const auto& name) { return process().program_uses(name); })) &&
           (step.unless_module.empty() || process().modules().find(step.unless_module) == nullptr);
  }

  void run(const Step& step, const std::string& value) {
    using enum Step::Verb;
    switch (step.verb) {
      case only_one_of: return check_rivals(step);
      case cuda_from_file: return learn_cuda(Version::parse(literal_in(value, step.after)));
      case cuda_from_requirement: return learn_cuda(lowest_required(package_, value));
      case cuda_from_links: return learn_cuda(linked_cuda(join_path(directory(), value)));
      case cuda_from_mention: return learn_cuda(mentioned_cuda(step.values));
      case import: return process().import_companion(imported_ = value, !step.optional);
      case import_numpy: return Framework::import_numpy();
      case extension: return continue_in(require_extension(value));
      case caller: return continue_in(process().loader().find_by_file_name(value));
      case search: places_ = step.values; return;
      case open: return open_library(step);
      case preload_wheels: return preload(step.values);
      case load: return load_kernels(value, step.symptom);
      case load_for_cuda: return load_build(step, value);
      case driver: process().start_driver(caller_.value_or(Loader::kProgram)); return;
      case cudnn: return use_cudnn();
      case triton_tools:
        return check_triton_tools(!step.if_used.empty() || process().program_mentions(value));
      case extension_tools: return check_extension_tools(step.optional);
      case load_any: return load_newest(step);
      case needs_module: return check_module(step, value);
      case egl: return require_egl(process());
      case vulkan:
        return require_vulkan(process(),
                              step.file.empty() ? "" : join_path(directory(), step.file));
      case leave_gpu: use_.kept_off_gpu = stopped_ = true; return;
    }
  }

  void continue_in(std::optional<ObjectId> library) {
    caller_ = library;
    stopped_ = !library;
  }

  void learn_cuda(const std::optional<Version>& cuda) {
    seeks_cuda_ = true;
    use_.cuda = use_.cuda ? use_.cuda : cuda;
    // After the import, the outcome has its own copy.
    for (FrameworkUse& each : process().outcome().frameworks) {
      each.cuda = each.name == entry_.name ? use_.cuda : each.cuda;
    }
  }

  std::string literal_in(const std::string& file, const std::string& opening) {
    const auto& literals = explorer().literals(join_path(directory(), file), opening);
    return literals.empty() ? "" : literals.front();
  }

  std::optional<Version> linked_cuda(const std::string& path) {
    use_.cpu_only = !explorer().is_file(path);
    if (!uses_gpu() || !explorer().library(path).elf) {
      return std::nullopt;
    }
    const auto* runtime = find_where(explorer().library(path).elf->needed, [](const auto& name) {
      return name.starts_with("libcudart.so.");
    });
    return runtime != nullptr ? major_in(*runtime) : std::nullopt;
  }

  std::optional<Version> mentioned_cuda(const std::vector<std::string>& names) {
    const std::string* name = find_where(names, [&](const std::string& each) {
      return explorer().mentions(process().real_path(caller_.value_or(Loader::kProgram)), each);
    });
    use_.cpu_only = name == nullptr;
    return name != nullptr ? major_in(*name) : std::nullopt;
  }

  void check_rivals(const Step& step) {
    std::vector<std::string> names = step.values;
    std::erase_if(names, [&](const std::string& name) { return package({name}, "") == nullptr; });
    overwritten_ = !step.file.empty() && literal_in(step.file, step.after) == step.values.front() &&
                   names.size() > 1;
    if (names.size() > 1) {
      process().add_problem(
          {.code = Code::library_overwritten,
           .subject = entry_.name,
           .message = listed(names) + " write the same files" +
                      (overwritten_ ? ", and the one without CUDA came last" : ""),
           .fixes = {Fix(Remove{{names.begin(), names.end() - 1}}).then(Reinstall{{names.back()}})},
           .symptom = step.symptom,
           .path = directory(),
           .fatal = overwritten_});
    }
  }

  // Empty where the text starts with a variable that is unset.
  std::string expanded(const std::string& text) {
    if (!text.starts_with('$')) {
      return text;
    }
    const std::string name(before(text, "/"));
    const Variables own{{"$site", site()},
                        {"$prefix", process().world().python.prefix},
                        {"$cuda", cuda_directory_}};
    const std::string start =
        optional_value(own, name).value_or(process().variable(name.substr(1)));
    return start.empty() ? "" : start + text.substr(name.size());
  }

  // Empty for a library's key while the CUDA version is unknown.
  std::string file_name(const std::string& word) {
    if (word.starts_with('$') || contains(word, ".so")) {
      return contains(expanded(word), "/") ? join_path(directory(), expanded(word))
                                           : expanded(word);
    }
    return use_.cuda ? tables::family(word).soname(use_.cuda->part(0)) : "";
  }

  // What to hand to dlopen for this place of the search. Empty where it lacks the library.
  std::string find_in(const std::string& place, const std::string& name) {
    const std::string stem(before(name, ".*"));
    if (place == "dlopen" || place == "ctypes" || place == "loaded" || contains(name, "/")) {
      return place != "loaded" || process().loader().find_loaded(stem) ? stem : "";
    }
    std::vector<std::string> directories;
    if (place == "wheels") {
      for (const SearchEntry& entry : process().modules().search_path()) {
        directories.push_back(entry.path + "/nvidia/cu13/lib");
        directories.push_back(entry.path + "/nvidia/" + tables::family_of(stem)->directory +
                              "/lib");
      }
    } else if (!expanded(place).empty()) {
      directories = {expanded(place)};
    }
    for (const std::string& each : directories) {
      if (stem == name ? explorer().is_file(join_path(each, name))
                       : !explorer().listing(each, stem + ".").empty()) {
        return join_path(each, stem == name ? name : explorer().listing(each, stem + ".").back());
      }
    }
    return "";
  }

  Opened dlopen(const std::string& name, bool with_ctypes, OpenMode mode = {}) {
    return with_ctypes || !caller_ ? process().open_with_ctypes(name, mode)
                                   : process().open(name, *caller_, mode);
  }

  // Gives the first success, or else the first failure.
  std::optional<Opened> search_for(const std::vector<std::string>& names, OpenMode mode) {
    std::optional<Opened> failed;
    for (const std::string& place : places_) {
      for (const std::string& name : names) {
        if (const std::string path = find_in(place, name); !path.empty()) {
          Opened opened = dlopen(path, place != "dlopen", mode);
          if (opened) {
            return opened;
          }
          failed = failed.value_or(opened);
        }
      }
    }
    return failed;
  }

  void open_library(const Step& step) {
    std::vector<std::string> names;
    std::ranges::transform(step.values, std::back_inserter(names),
                           [&](const std::string& each) { return file_name(each); });
    std::erase(names, "");
    const auto opened = search_for(names, {.global = step.global});
    if (opened && *opened && step.tells_cuda) {
      const Object& object = process().loader().objects()[**opened];
      cuda_directory_ = parent_of(object.path);
      learn_cuda(major_in(object.library->elf->soname));
    }
    if (!opened || step.optional) {
      return;
    }
    const std::string name(before(names.front(), ".*"));
    if (!*opened && !step.install.empty() && opened->error().path.empty()) {
      return report_missing(step, name);
    }
    process().require({.name = name,
                       .symptom = replaced(step.symptom, "{name}", name),
                       .only_for = step.only_for,
                       .finds_wheels = has(places_, "wheels")},
                      *opened);
  }

  std::vector<Fix> installing(const Step& step) {
    std::vector<Fix> fixes;
    fixes.reserve(step.install.size());
    for (const std::string& requirement : step.install) {
      fixes.push_back(requirement.starts_with("conda:")
                          ? from_conda_forge(process().world(),
                                             std::string(after(requirement, ":")),
                                             "add its lib to LD_LIBRARY_PATH")
                          : Install{{requirement}});
    }
    return fixes;
  }

  void report_missing(const Step& step, const std::string& name) {
    Problem problem{.code = Code::library_missing,
                    .subject = name,
                    .message = fmt::format("{} cannot find {} ({})", entry_.title, name,
                                           tables::family_of(name)->title),
                    .symptom = step.symptom,
                    .fatal = step.only_for.empty()};
    problem.fixes = installing(step);
    process().add_problem(std::move(problem));
    stopped_ = true;
  }

  void preload(const std::vector<std::string>& libraries) {
    for (const std::string& each : use_.cuda ? libraries : std::vector<std::string>()) {
      const tables::Family& family = *tables::family_of(file_name(each));
      const bool shared = use_.cuda->part(0) >= 13 && !family.keeps_suffix;
      static_cast<void>(process().open_with_ctypes(fmt::format(
          "{}/nvidia/{}/lib/{}", site(), shared ? "cu13" : family.directory, file_name(each))));
    }
  }

  void load_kernels(const std::string& file, const std::string& symptom) {
    const Opened opened = dlopen(join_path(directory(), file), false);
    stopped_ =
        !process().require({.name = std::string(base_name(file)), .symptom = symptom}, opened);
    if (!stopped_) {
      process().note_kernels(*(caller_ = *opened));
    }
  }

  void load_build(const Step& step, const std::string& start) {
    const FrameworkUse* base = process().outcome().framework(imported_);
    if (base == nullptr || !base->cuda) {
      return;
    }
    const std::string chosen = process().variable(step.variable);
    const std::string wanted = chosen.empty() ? replaced(base->cuda->text(), ".", "") : chosen;
    const std::string exact = start + wanted + ".so";
    // The nearest lower minor of the same major comes before the nearest higher one.
    std::string best;
    for (const std::string& name : explorer().listing(directory(), start + wanted.substr(0, 2))) {
      if (name == exact || (step.nearest && chosen.empty() && (name < exact || best.empty()))) {
        best = name;
      }
    }
    if (!best.empty()) {
      return load_kernels(best, step.symptom);
    }
    process().add_problem(
        {.code = chosen.empty() ? Code::package_skew : Code::setting_invalid,
         .subject = chosen.empty() ? entry_.name : step.variable,
         .message = fmt::format("{} has no {}, which {} calls for", use_.build, exact,
                                chosen.empty() ? base->build : step.variable),
         .fixes = {chosen.empty() ? Fix(Replace{entry_.name, "a newer " + entry_.name})
                                  : SetVariable{step.variable}},
         .symptom = registry::symptom(entry_.name, Code::package_skew),
         .path = directory()});
  }

  // The package takes the highest number that loads. A library that is there but will not do is
  // more likely the cause than one that is absent.
  void load_newest(const Step& step) {
    std::optional<Opened> failed;
    for (const std::string& start : step.values) {
      for (const std::string& name : explorer().listing(directory(), start) | std::views::reverse) {
        if (!parse_integer(before(name.substr(start.size()), ".so"))) {
          continue;
        }
        const Opened opened = process().open_with_ctypes(join_path(directory(), name));
        if (opened) {
          return;
        }
        const bool is_absent = opened.error().kind == LoadFailure::Kind::not_found &&
                               tables::family_of(opened.error().lookup.name) == nullptr;
        failed = failed && is_absent ? failed : opened;
      }
    }
    if (failed) {
      stopped_ =
          !process().require({.name = step.values.front(), .symptom = step.symptom}, *failed);
    }
  }

  void check_module(const Step& step, const std::string& name) {
    if (process().modules().find(name) == nullptr) {
      process().add_problem({.code = Code::package_missing,
                             .subject = name,
                             .message = fmt::format(
                                 "{} needs the module {} for what the program uses, and finds none",
                                 use_.build, name),
                             .fixes = installing(step),
                             .symptom = step.symptom,
                             .confidence = Confidence::likely});
    }
  }

  void check_extension_tools(bool only_asks) {
    const FrameworkUse* base =
        find_where(process().outcome().frameworks, [](const FrameworkUse& each) {
          return each.cuda && registry::find(each.name) != nullptr &&
                 registry::find(each.name)->has_extensions;
        });
    if (base != nullptr) {
      require_build(process(), *base,
                    only_asks ? BuildNeeds::Kind::nvccs_version : BuildNeeds::Kind::cuda);
    }
  }

  void use_cudnn() {
    const Object& user = process().loader().objects()[caller_.value_or(Loader::kProgram)];
    if (const auto name = linked_cudnn(process(), base_name(user.path))) {
      const Opened front = dlopen(*name, false);
      if (require_cudnn(process(), {.name = *name}, front)) {
        require_cudnn_parts(process(), front);
      }
    }
  }

  // Many libraries import a compiler for kernels that the program never calls.
  void check_triton_tools(bool certain) {
    if (certain || process().chain().size() == 1) {
      require_triton_tools(process(), certain);
    }
  }

  const registry::Entry& entry_;
  const Package* package_ = nullptr;
  FrameworkUse use_;
  std::optional<ObjectId> caller_;  // The library whose code makes the next call to dlopen.
  std::vector<std::string> places_{"dlopen"};
  std::string cuda_directory_;
  std::string imported_;
  bool seeks_cuda_ = false;
  bool overwritten_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<Framework> make_from_steps(Process& process, const Module& module,
                                           const registry::Entry& entry) {
  return std::make_unique<Steps>(process, module, entry);
}

}  // namespace gpuwhy::replay
