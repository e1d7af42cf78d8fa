#include "model/tables.hpp"

#include <stdexcept>

#include "util/text.hpp"
#include "util/toml.hpp"

namespace gpuwhy::tables {
namespace {

using namespace toml_nodes;

// Each element of an array of tables in a file of data/.
template <typename Convert>
auto read_rows(std::string_view path, const char* name, Convert convert) {
  const toml::table table = data_table(path);
  std::vector<std::invoke_result_t<Convert, Node>> rows;
  std::ranges::transform(elements(table[name]), std::back_inserter(rows), convert);
  return rows;
}

const std::vector<CudaRelease>& cuda_releases() {
  static const auto rows = read_rows("data/cuda.toml", "release", [](Node entry) {
    return CudaRelease{version(entry["cuda"]), version(entry["driver"]), version(entry["ptx"]),
                       version(entry["runs_on"]), version(entry["gpus"])};
  });
  return rows;
}

const std::vector<std::pair<Version, Version>>& first_toolkits() {
  static const auto rows = read_rows("data/gpus.toml", "capability", [](Node entry) {
    return std::pair(version(entry["number"]), version(entry["toolkit"]));
  });
  return rows;
}

Fault read_fault(Node entry) {
  const auto range = [](Node pair, size_t first) {
    return VersionRange{version(pair[first]), Version::parse(text(pair[first + 1]))};
  };
  const auto named = [&](Node triple) { return Releases{text(triple[0]), range(triple, 1)}; };
  return {text(entry["kind"]),
          named(entry["subject"]),
          named(entry["framework"]),
          named(entry["with"]),
          range(entry["gpus"], 0),
          entry["several"].value_or(false),
          entry["warning"].value_or(false),
          text(entry["effect"]),
          text(entry["install"]),
          text(entry["remedy"]),
          text(entry["symptom"])};
}

// "RTX4090", "rtx-4090" and "RTX 4090" all give " rtx 4090 ".
std::string spaced_words(std::string_view name) {
  std::string text = lowered(name);
  for (const std::string_view brand : {"rtx", "gtx"}) {
    text = replaced(text, brand, std::string(brand) + " ");
  }
  return " " + join(words(replaced(text, "0ti", "0 ti"), " -_"), " ") + " ";
}

Family read_family(Node entry) {
  std::map<int, std::string> suffixes;
  for (const auto& [major, suffix] : members(entry["suffix"])) {
    suffixes[std::stoi(major)] = text(suffix);
  }
  return {text(entry["key"]),
          text(entry["title"]),
          texts(entry["files"]),
          text(entry["wheel"]),
          entry["keeps_suffix"].value_or(false),
          text(entry["directory"]),
          texts(entry["conda"]),
          suffixes,
          texts(entry["ask"])};
}

}  // namespace

std::string Family::soname(int cuda_major) const {
  return files.front() + ".so" +
         (suffixes.contains(cuda_major) ? "." + suffixes.at(cuda_major) : "");
}

std::string Family::wheel_for(int cuda_major) const {
  return cuda_major >= 13 && !keeps_suffix ? wheel : wheel + "-cu" + std::to_string(cuda_major);
}

bool Family::is_own_package(std::string_view name) const {
  // conda-forge splits some packages by platform, as in cuda-cudart_linux-64.
  name = before(name, "_");
  return name == wheel || (name.starts_with(wheel + "-cu1") && !wheel.empty()) || has(conda, name);
}

const std::vector<Family>& families() {
  static const std::vector<Family> table = read_rows("data/libraries.toml", "library", read_family);
  return table;
}

const Family& family(std::string_view key) {
  const Family* found = find_where(families(), [&](const Family& each) { return each.key == key; });
  if (found == nullptr) {
    throw std::logic_error("data/libraries.toml lacks " + std::string(key));
  }
  return *found;
}

std::string library_stem(std::string_view file) {
  constexpr size_t kHashLength = 8;
  std::string_view stem = before(base_name(file), ".so");
  const size_t dash = stem.find_last_of("-.");
  if (dash != std::string_view::npos && stem.size() - dash - 1 == kHashLength &&
      stem.find_first_not_of("0123456789abcdef", dash + 1) == std::string_view::npos) {
    stem = stem.substr(0, dash);
  }
  return std::string(stem);
}

const Family* family_of(std::string_view file) {
  if (!contains(base_name(file), ".so")) {
    return nullptr;
  }
  const std::string stem = library_stem(file);
  return find_where(families(), [&](const Family& each) {
    return std::ranges::any_of(each.files, [&](const std::string& name) {
      return name.ends_with('_') ? stem.starts_with(name) : stem == name;
    });
  });
}

void read_all() {
  families();
  first_toolkits();
  cuda_releases();
  faults();
}

const std::vector<GpuModel>& gpu_models() {
  static std::vector<GpuModel> models;
  const toml::table table = models.empty() ? data_table("data/gpus.toml") : toml::table();
  for (const Node entry : elements(table["capability"])) {
    for (const auto& [name, gib] : members(entry["gib"])) {
      models.push_back({name, version(entry["number"]), gib.value_or(0),
                        has(embedded::list("data/gpus.toml", "fixed_memory"), name),
                        entry["integrated"].value_or(false)});
    }
  }
  return models;
}

const GpuModel* gpu_model(std::string_view given) {
  const std::string name = spaced_words(given);
  const GpuModel* best = nullptr;
  for (const GpuModel& model : gpu_models()) {
    const std::string known = spaced_words(model.name);
    const bool bare_number = known == " rtx" + name || known == " gtx" + name;
    if ((contains(name, known) || bare_number) &&
        (best == nullptr || model.name.size() > best->name.size())) {
      best = &model;
    }
  }
  return best;
}

std::optional<Version> first_toolkit_for(const Version& capability) {
  const auto* row =
      find_where(first_toolkits(), [&](const auto& each) { return each.first == capability; });
  return row != nullptr ? std::optional(row->second) : std::nullopt;
}

std::string cuda_to_look_for(const Version& capability, bool gpu_is_too_old) {
  if (const auto first = first_toolkit_for(capability); first && !gpu_is_too_old) {
    return "CUDA " + first->text() + " or later";
  }
  return capability < Version{5} ? "CUDA 11" : "CUDA 12.6 or earlier";
}

const CudaRelease* cuda_release(const Version& cuda) {
  return find_where(cuda_releases(),
                    [&](const CudaRelease& each) { return each.cuda == cuda.first(2); });
}

const CudaRelease* cuda_of_driver(const Version& driver) {
  const std::vector<CudaRelease>& releases = cuda_releases();
  if (driver.first(1) > releases.back().driver) {
    return nullptr;
  }
  const CudaRelease* newest = nullptr;
  for (const CudaRelease& release : releases) {
    newest = release.driver <= driver ? &release : newest;
  }
  return newest;
}

const std::vector<Fault>& faults() {
  static const std::vector<Fault> rows = read_rows("data/faults.toml", "fault", read_fault);
  return rows;
}

}  // namespace gpuwhy::tables
