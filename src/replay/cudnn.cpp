#include "replay/cudnn.hpp"

#include "model/tables.hpp"
#include "util/text.hpp"

namespace gpuwhy::replay {
namespace {

constexpr const char* kAbort8 = "Could not load library libcudnn_";
constexpr const char* kAbort9 = "Unable to load any of {libcudnn_";

int major_of(Process& process, ObjectId front) {
  const std::string& soname = process.loader().objects()[front].library->elf->soname;
  return Version::parse(after(soname, ".so.")).value_or(Version()).part(0);
}

// Each name gets a whole search before the next is tried, so a fully named file anywhere on the
// path beats the "libcudnn_graph.so.9" beside the front.
Opened open_part(Process& process, ObjectId front, const std::string& part) {
  const std::string stem = "libcudnn_" + part + ".so";
  const int major = major_of(process, front);
  if (major >= 9) {
    const auto version = process.explorer().exact_release(process.real_path(front)).version;
    for (size_t parts = 3; version && parts >= 2; --parts) {
      if (Opened opened =
              process.open(stem + "." + version->first(parts).text(), front, {.lazy = true})) {
        return opened;
      }
    }
  }
  Opened opened = process.open(stem + "." + std::to_string(major), front, {.lazy = true});
  if (!opened && major >= 9) {
    if (Opened unversioned = process.open(stem, front, {.lazy = true})) {
      return unversioned;
    }
  }
  return opened;
}

Need need_of_part(const std::string& part, int major) {
  return {.name = "libcudnn_" + part + ".so." + std::to_string(major),
          .symptom = (major >= 9 ? kAbort9 : kAbort8) + part};
}

std::string first_part(int major) { return major >= 9 ? "graph" : "ops_infer"; }

// A small stand-alone library, unlike the real front, names no parts.
bool has_parts(Process& process, ObjectId front) {
  return major_of(process, front) >= 8 &&
         process.explorer().mentions(process.real_path(front), "libcudnn_");
}

}  // namespace

bool require_cudnn(Process& process, Need need, const Opened& front) {
  if (!front || !has_parts(process, *front)) {
    return process.require(std::move(need), front);
  }
  const int major = major_of(process, *front);
  const Opened part = open_part(process, *front, first_part(major));
  if (!part) {
    process.require(std::move(need), front);
    process.require(need_of_part(first_part(major), major), part);
    process.crash();
    return false;
  }
  const bool together = parent_of(process.real_path(*front)) == parent_of(process.real_path(*part));
  return process.require(std::move(need), together ? front : part);
}

std::optional<std::string> linked_cudnn(Process& process, std::string_view start) {
  for (const Object& object : process.loader().objects()) {
    for (const std::string& name : object.library->elf->needed) {
      if (base_name(object.path).starts_with(start) && tables::library_stem(name) == "libcudnn") {
        return name;
      }
    }
  }
  return std::nullopt;
}

void require_cudnn_parts(Process& process, const Opened& front) {
  if (!front || !has_parts(process, *front)) {
    return;
  }
  const int major = major_of(process, *front);
  const std::vector<std::string> parts =
      major >= 9 ? std::vector<std::string>{"ops", "cnn", "engines_precompiled",
                                            "engines_runtime_compiled", "heuristic"}
                 : std::vector<std::string>{"cnn_infer"};
  const std::string first =
      process.real_path(open_part(process, *front, first_part(major)).value_or(*front));
  for (const std::string& part : parts) {
    Need need = need_of_part(part, major);
    need.confidence = Confidence::likely;
    const Opened opened = open_part(process, *front, part);
    const bool strayed = opened && parent_of(process.real_path(*opened)) != parent_of(first);
    if (const auto version =
            strayed ? process.explorer().exact_release(first).version : std::nullopt) {
      need.range = {version->first(2), Version{major, version->part(1) + 1}};
      need.must_match_sibling = true;
      need.basis = first + " is " + version->text();
      need.symptom = "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH";
    }
    process.require(std::move(need), opened);
  }
}

}  // namespace gpuwhy::replay
