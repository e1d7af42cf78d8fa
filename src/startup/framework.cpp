#include "startup/framework.hpp"

#include "formats/text.hpp"

namespace gpuwhy::startup {

const std::vector<FrameworkKind>& framework_kinds() {
  static const std::vector<FrameworkKind> kinds{{"jax", make_jax}, {"torch", make_torch}};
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

}  // namespace gpuwhy::startup
