#include "replay/framework.hpp"

#include "util/text.hpp"

namespace gpuwhy::replay {

const std::vector<FrameworkKind>& framework_kinds() {
  static const std::vector<FrameworkKind> kinds{
      {"jax", "JAX", make_jax},
      {.module = "torch", .title = "PyTorch", .make = make_torch, .has_extensions = true},
      {.module = "tensorflow", .title = "TensorFlow", .make = make_tensorflow, .often_idle = true},
      {.module = "cupy", .title = "CuPy", .make = make_cupy, .often_idle = true},
      {"onnxruntime", "ONNX Runtime", make_onnxruntime},
      {"ctranslate2", "CTranslate2", make_ctranslate2},
      {"bitsandbytes", "bitsandbytes", make_bitsandbytes},
      {.module = "triton", .title = "Triton", .make = make_triton, .stands_alone = false},
  };
  return kinds;
}

const FrameworkKind* framework_kind(std::string_view module) {
  return find_where(framework_kinds(),
                    [&](const FrameworkKind& kind) { return kind.module == module; });
}

std::string Framework::constant(const std::string& file, const std::string& name) {
  for (const char* follows : {" =", ":"}) {
    if (const auto& literals = explorer().literals(file, name + follows); !literals.empty()) {
      return literals.front();
    }
  }
  return "";
}

const Package* Framework::package(std::initializer_list<std::string_view> wheel_names,
                                  std::string_view conda_name) {
  for (const std::string_view name : wheel_names) {
    if (const Package* found =
            process_.world().package_in(parent_of(directory()), name, conda_name)) {
      return found;
    }
  }
  return nullptr;
}

FrameworkUse Framework::describe_package(const Package* package) {
  FrameworkUse use;
  use.version = package != nullptr ? package->version : "";
  use.build = package != nullptr ? package->label() : std::string(base_name(directory()));
  use.from_conda = package != nullptr && package->conda;
  return use;
}

void Framework::object_to_sharing(std::initializer_list<std::string_view> wheel_names, bool fatal,
                                  const char* symptom) {
  std::vector<std::string> names;
  for (const std::string_view name : wheel_names) {
    if (package({name}, "") != nullptr) {
      names.emplace_back(name);
    }
  }
  if (names.size() > 1) {
    process_.object(
        {.code = Code::library_overwritten,
         .subject = std::string(base_name(directory())),
         .message = listed(names) + " write the same files" +
                    (fatal ? ", and the one without CUDA came last" : ""),
         // The last is the one for a GPU, or for the newest CUDA.
         .fixes = {Fix(Remove{{names.begin(), names.end() - 1}}).then(Reinstall{{names.back()}})},
         .symptom = symptom,
         .path = directory(),
         .fatal = fatal});
  }
}

std::optional<ObjectId> Framework::require_extension(const std::string& dotted_name,
                                                     OpenMode mode) {
  const std::optional<Opened> opened = process_.import_extension(dotted_name, mode);
  if (opened && !*opened) {
    process_.require({.name = dotted_name, .symptom = "ImportError"}, *opened);
    process_.crash();
  }
  return opened && *opened ? std::optional(**opened) : std::nullopt;
}

void Framework::import_numpy() {
  for (const char* name : {"numpy._core._multiarray_umath", "numpy.core._multiarray_umath",
                           "numpy.linalg._umath_linalg"}) {
    static_cast<void>(process_.import_extension(name));
  }
}

}  // namespace gpuwhy::replay
